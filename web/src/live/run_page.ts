import { el, refill } from "../common/dom";
import { advicePanel, figureCards, warningList } from "../common/layout";
import type { Address } from "./address";
import type { Grid, Key, Run, RunNode } from "./answers";
import { ask, runRoute } from "./api";
import { KeyList } from "./key_list";
import type { Page } from "./page";
import { Plots } from "./plots";
import { RunTables } from "./run_tables";
import { stateBadge } from "./state_badge";
import { Workers } from "./workers";

function isGoing({ state }: Run): boolean {
  return state === "running" || state === "silent";
}

export class RunPage implements Page {
  private readonly heading = el("div");
  private readonly keys = new KeyList();
  private readonly plots: Plots;
  private readonly workers: Workers;
  private readonly tables = new RunTables();
  private readonly advice = el("div");
  private nodes: RunNode[] = [];
  private nodesDue = 0;
  readonly element: HTMLElement;

  constructor(
    private readonly id: string,
    serverGrid?: Grid,
  ) {
    this.plots = new Plots(serverGrid);
    this.workers = new Workers(id);
    // A link to what is plotted already changes no address, and should still lead to the plot.
    this.tables.element.onclick = ({ target }) => {
      if (target instanceof HTMLAnchorElement) this.plots.reveal();
    };
    const workbench = el("div", { className: "workbench" }, this.keys.element, this.plots.element);
    this.element = el(
      "main",
      {},
      this.heading,
      workbench,
      this.workers.element,
      this.tables.element,
      this.advice,
    );
  }

  async update(address: Address): Promise<boolean> {
    const [run, { keys }] = await Promise.all([
      ask<Run>(runRoute(this.id)),
      ask<{ keys: Key[] }>(runRoute(this.id, "/keys")),
      this.refreshNodes(),
    ]);
    this.element.classList.toggle("over", !isGoing(run));
    this.showHeading(run);
    this.tables.show(run, this.nodes);
    refill(this.advice, advicePanel(run.advice));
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
    const about = [run.id, run.text.started, run.command.join(" ")];
    const now = run.power_now ? [{ ...run.power_now, isCurrent: true }] : [];
    document.title = `${name} · jobwatt`;
    refill(
      this.heading,
      el("div", { className: "heading" }, el("h1", {}, name), stateBadge(run)),
      el("p", { className: "note" }, about.filter(Boolean).join(" · ")),
      figureCards([...now, ...run.key_figures]),
      warningList(run.warning_groups),
    );
  }
}
