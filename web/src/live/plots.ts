import { TimeAxis } from "../charts/time_axis";
import { zoomControls } from "../charts/zoom_controls";
import { el, fill } from "../common/dom";
import { formatQuantity } from "../common/units";
import type { Address } from "./address";
import type { Grid, Key, Plot, Run } from "./answers";
import { ask, type Query, queryText, Refusal, runRoute } from "./api";
import { basisPhrase, marked } from "./phrases";
import { type TimedPlot, timed } from "./plot_lines";
import { showPlotOptions } from "./plot_options";
import { PlotPanel } from "./plot_panel";
import { plotQuery, type Selection, select, squareGrid } from "./selection";

const shortestAxisSeconds = 10;

function describe({ view, by, key }: Selection, run: Run): string {
  const what = { value: "", rate: "per second", "per-joule": "per joule" }[view];
  const isRegionRate = key.group === "region" && view === "rate";
  const restsOnEnergy = key.key === "power" || view === "per-joule";
  return [
    [isRegionRate ? "threads in it" : what, by === "job" ? "" : `by ${by}`].join(" ").trim(),
    restsOnEnergy && basisPhrase(run.energy),
  ]
    .filter(Boolean)
    .join("; ");
}

/** The chosen key and, below it on the same axis, power beside work per joule. */
export class Plots {
  private readonly axis = new TimeAxis({ from: 0, to: shortestAxisSeconds });
  private readonly options = el("div", { className: "options" });
  private readonly main = new PlotPanel("Plot", this.axis, 270, this.options);
  private readonly power = new PlotPanel("Power", this.axis, 170);
  private readonly work = new PlotPanel("Work per joule", this.axis, 170);
  readonly element = el(
    "div",
    {},
    this.main.element,
    el("div", { className: "beside" }, this.power.element, this.work.element),
  );
  private span?: string;

  constructor(private readonly serverGrid?: Grid) {
    this.main.element.append(zoomControls(this.axis));
    for (const panel of [this.main, this.power, this.work]) panel.show();
  }

  /** Returns the key that it shows. */
  async update(address: Address, run: Run, keys: Key[]): Promise<string | undefined> {
    const selection = select(address, keys, this.serverGrid);
    if (!selection) {
      fill(this.options);
      this.main.show({ title: address.key ?? "Waiting", note: "the run has no such key so far" });
      for (const panel of [this.power, this.work]) panel.show();
      return undefined;
    }
    const { key, view, span, host, grid } = selection;
    const counter = [key, ...keys].find((each) => each.views.includes("per-joule"));
    const query = plotQuery(selection);
    const whole = { span, host, points: query.points };
    const [main, power, work] = await Promise.all([
      this.fetch(run, query),
      key.key === "power" ? undefined : this.fetch(run, { ...whole, key: "power" }),
      counter && view !== "per-joule"
        ? this.fetch(run, { ...whole, key: counter.key, view: "per-joule" })
        : undefined,
    ]);

    this.axis.commands = run.control;
    this.fitAxis(span, main ?? power);
    const lineCount = main?.line_count ?? 0;
    showPlotOptions(
      this.options,
      selection,
      this.serverGrid ?? squareGrid(run.rank_count),
      lineCount,
    );
    const now = (plot: TimedPlot | undefined, restsOnEnergy: boolean) => {
      const value = plot?.lines.length === 1 ? plot.lines[0]?.now : null;
      if (!plot || value == null) return "";
      return restsOnEnergy
        ? marked(value, plot.unit, run.energy)
        : formatQuantity(value, plot.unit);
    };
    this.main.show({
      title: key.name,
      note: describe(selection, run),
      now: now(main, key.key === "power" || view === "per-joule"),
      plot: main,
      grid,
    });
    const note = basisPhrase(run.energy);
    this.power.show(power && { title: "Power", note, now: now(power, true), plot: power });
    this.work.show(
      work && {
        title: "Work per joule",
        note: counter?.name ?? "",
        now: now(work, true),
        plot: work,
      },
    );
    return key.key;
  }

  destroy(): void {
    for (const panel of [this.main, this.power, this.work]) panel.destroy();
  }

  /** Nothing if the run has nothing to plot for it. */
  private async fetch(run: Run, query: Query): Promise<TimedPlot | undefined> {
    try {
      const plot = await ask<Plot>(runRoute(run.id, `/plot${queryText(query)}`));
      return timed(plot, run.start_unix_s ?? plot.start_unix_s);
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return undefined;
      throw error;
    }
  }

  private fitAxis(span: string, plot?: TimedPlot): void {
    const from = Math.max(0, (plot?.times[0] ?? 0) - (plot?.step_s ?? 0) / 2);
    this.axis.setWhole({ from, to: Math.max(from + shortestAxisSeconds, plot?.times.at(-1) ?? 0) });
    if (span !== this.span) this.axis.zoom();
    this.span = span;
  }
}
