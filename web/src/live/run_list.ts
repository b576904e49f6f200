import { el } from "../common/dom";
import { SortableTable } from "../common/table";
import { link } from "./address";
import type { RunEntry } from "./answers";
import { ask } from "./api";
import type { Page } from "./page";
import { stateBadge } from "./state_badge";

export class RunList implements Page {
  private readonly table = new SortableTable(
    [
      "run",
      "name",
      "state",
      "started",
      ">nodes",
      ">time",
      ">job's power now",
      ">job's share",
      ">with others",
      "basis",
    ],
    [],
    100,
  );
  private readonly hint = el(
    "p",
    { className: "note", hidden: true },
    'There is no run yet. One that "jobwatt run" starts appears here by itself.',
  );
  readonly element = el(
    "main",
    {},
    el("h1", {}, "Runs"),
    el("section", { className: "panel" }, this.table.element, this.hint),
  );

  async update(): Promise<boolean> {
    const { runs } = await ask<{ runs: RunEntry[] }>("runs");
    document.title = "Runs · jobwatt";
    this.hint.hidden = runs.length > 0;
    this.table.element.hidden = runs.length === 0;
    this.table.setRows(
      runs.map((run) => [
        link({ run: run.id }, run.id),
        run.name ?? "",
        stateBadge(run),
        run.text.started,
        String(run.node_count),
        run.text.time,
        run.text.share_watts,
        run.text.share,
        run.text.energy,
        run.text.basis,
      ]),
    );
    return true;
  }
}
