import { el } from "../common/dom";
import { SortableTable } from "../common/table";
import { formatDuration } from "../common/units";
import { link } from "./address";
import type { RunEntry } from "./answers";
import { ask } from "./api";
import type { Page } from "./page";
import { energyNote, joulesPhrase, marked, startPhrase, stateBadge } from "./phrases";

export class RunList implements Page {
  private readonly table = new SortableTable(
    ["run", "name", "state", "started", ">nodes", ">time", ">power now", ">energy", "basis"],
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
        stateBadge(run.state),
        startPhrase(run.started_at),
        String(run.node_count),
        formatDuration(run.duration_s),
        marked(run.watts, "W", run.energy),
        joulesPhrase(run.energy),
        energyNote(run.energy),
      ]),
    );
    return true;
  }
}
