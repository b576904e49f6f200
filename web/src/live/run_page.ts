import { el, refill } from "../common/dom";
import { type Figure, figureCards, warningList } from "../common/layout";
import { countOf, formatDuration } from "../common/units";
import type { Address } from "./address";
import type { Grid, Key, Run, RunNode } from "./answers";
import { ask, runRoute } from "./api";
import { KeyList } from "./key_list";
import type { Page } from "./page";
import { basisPhrase, energyNote, joulesPhrase, marked, startPhrase, stateBadge } from "./phrases";
import { Plots } from "./plots";
import { RunTables } from "./run_tables";
import { Workers } from "./workers";

function isGoing({ state }: Run): boolean {
  return state === "running" || state === "silent";
}

function figuresOf(run: Run): Figure[] {
  const { energy } = run;
  const share = run.job_share.energy;
  const basis = basisPhrase(energy);
  const silent = run.silent_nodes > 0 && `without ${countOf(run.silent_nodes, "silent node")}`;
  const isShared = share.joules !== null && share.joules < 0.98 * (energy.joules ?? 0);
  const size = `${countOf(run.rank_count, "rank")} on ${countOf(run.node_count, "node")}`;
  const figures = [
    isGoing(run) && {
      label: "Power now",
      value: marked(run.watts, "W", energy),
      note: silent || basis,
    },
    {
      label: isGoing(run) ? "Energy so far" : "Energy",
      value: joulesPhrase(energy),
      note: energyNote(energy),
    },
    isShared && { label: "Job's share", value: joulesPhrase(share), note: energyNote(share) },
    { label: "Mean power", value: marked(run.mean_watts, "W", energy), note: basis },
    { label: "Time", value: formatDuration(run.duration_s), note: size },
  ];
  return figures.filter((figure) => figure !== false);
}

/** One line for each kind. */
function warningsOf({ warnings, loaded, node_count }: Run): string[] {
  const kinds = new Map<string, { text: string; more: number }>();
  for (const { code, host, message } of warnings) {
    const kind = kinds.get(code);
    if (kind) kind.more++;
    else
      kinds.set(code, { text: host && node_count > 1 ? `${host}: ${message}` : message, more: 0 });
  }
  const lines = [...kinds.values()].map(({ text, more }) =>
    more > 0 ? `${text} (and ${more} more like it)` : text,
  );
  const reading = `the server has read ${Math.floor(100 * loaded)}% of the run; figures lack the rest`;
  return loaded < 1 ? [reading, ...lines] : lines;
}

export class RunPage implements Page {
  private readonly heading = el("div");
  private readonly keys = new KeyList();
  private readonly plots: Plots;
  private readonly workers: Workers;
  private readonly tables = new RunTables();
  private nodes: RunNode[] = [];
  private nodesDue = 0;
  readonly element: HTMLElement;

  constructor(
    private readonly id: string,
    serverGrid?: Grid,
  ) {
    this.plots = new Plots(serverGrid);
    this.workers = new Workers(id);
    const workbench = el("div", { className: "workbench" }, this.keys.element, this.plots.element);
    this.element = el(
      "main",
      {},
      this.heading,
      workbench,
      this.workers.element,
      this.tables.element,
    );
  }

  async update(address: Address): Promise<boolean> {
    const [run, { keys }] = await Promise.all([
      ask<Run>(runRoute(this.id)),
      ask<{ keys: Key[] }>(runRoute(this.id, "/keys")),
      this.refreshNodes(),
    ]);
    this.showHeading(run);
    this.tables.show(run, this.nodes);
    this.workers.show(run.allows_control && isGoing(run) ? run : undefined);
    this.keys.show(keys, await this.plots.update(address, run, keys));
    return isGoing(run) || run.loaded < 1;
  }

  destroy(): void {
    this.plots.destroy();
  }

  /** A long list is asked for less often: a thousand nodes once a second. */
  private async refreshNodes(): Promise<void> {
    if (performance.now() < this.nodesDue) return;
    this.nodes = (await ask<{ nodes: RunNode[] }>(runRoute(this.id, "/nodes"))).nodes;
    this.nodesDue = performance.now() + this.nodes.length;
  }

  private showHeading(run: Run): void {
    const name = run.name ?? run.id;
    const ending = run.exit_code ? stateBadge("interrupted", `exit ${run.exit_code}`) : undefined;
    const about = [run.id, startPhrase(run.started_at), run.command.join(" ")];
    document.title = `${name} · jobwatt`;
    refill(
      this.heading,
      el("div", { className: "heading" }, el("h1", {}, name), stateBadge(run.state), ending),
      el("p", { className: "note" }, about.filter(Boolean).join(" · ")),
      figureCards(figuresOf(run)),
      warningList(warningsOf(run)),
    );
  }
}
