import { TimeAxis } from "../charts/time_axis";
import { zoomInUrl } from "../charts/view_in_url";
import { zoomControls } from "../charts/zoom_controls";
import { el, fill } from "../common/dom";
import { formatQuantity } from "../common/units";
import { type Address, addressState } from "./address";
import type { Grid, Key, Plot, Run, View } from "./answers";
import { ask, type Query, queryText, Refusal, runRoute } from "./api";
import { type TimedPlot, timed } from "./plot_lines";
import { showPlotOptions } from "./plot_options";
import { PlotPanel } from "./plot_panel";
import {
  isSetCounter,
  plotQuery,
  powerKey,
  type Selection,
  select,
  shareKey,
  squareGrid,
} from "./selection";

const shortestAxisSeconds = 10;

/** What a plot rests on, if that is the energy. */
function energyNote(key: string, view: View, { text }: Run): string | undefined {
  if (key === shareKey || view === "per-joule") return text.share_note;
  return key === powerKey ? text.power_note : undefined;
}

function describe({ view, by, key }: Selection, run: Run): string {
  const what = { value: "", rate: "per second", "per-joule": "per joule" }[view];
  const isRegionRate = key.group === "region" && view === "rate";
  return [
    [isRegionRate ? "threads in it" : what, by === "job" ? "" : `by ${by}`].join(" ").trim(),
    isSetCounter(key) && (by === "thread" ? "as last set" : "as last set; the mean over threads"),
    energyNote(key.key, view, run),
  ]
    .filter(Boolean)
    .join("; ");
}

/** The figure above a plot of one line. */
function latest(plot: TimedPlot | undefined, mark: string): string {
  const value = plot?.lines.length === 1 ? plot.lines[0]?.now : null;
  return plot && value != null ? mark + formatQuantity(value, plot.unit) : "";
}

/** A plot of a counter's value over the whole job has the figure of the table above it. */
function figureInTable({ key, view, by, host, rank }: Selection, run: Run): string | undefined {
  if (view !== "value" || by !== "job" || (host ?? rank) !== undefined) return undefined;
  return run.counters.find((counter) => counter.key === key.key)?.text.value;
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
  private readonly applyZoom = zoomInUrl(this.axis, addressState);
  /** What the address last asked to be plotted. */
  private subject?: string;

  constructor(private readonly serverGrid?: Grid) {
    this.main.element.append(zoomControls(this.axis));
    for (const panel of [this.main, this.power, this.work]) panel.show();
  }

  /** Returns the key that it shows. */
  async update(address: Address, run: Run, keys: Key[]): Promise<string | undefined> {
    const jobsPower = run.is_shared ? shareKey : powerKey;
    const selection = select(address, keys, jobsPower, this.serverGrid);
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
      key.key === jobsPower ? undefined : this.fetch(run, { ...whole, key: jobsPower }),
      counter && view !== "per-joule"
        ? this.fetch(run, { ...whole, key: counter.key, view: "per-joule" })
        : undefined,
    ]);

    this.axis.commands = run.control;
    this.fitAxis(main ?? power);
    const lineCount = main?.line_count ?? 0;
    showPlotOptions(
      this.options,
      selection,
      this.serverGrid ?? squareGrid(run.rank_count),
      lineCount,
    );
    const mark = run.text.estimate_mark;
    this.main.show({
      title: key.name,
      note: describe(selection, run),
      now:
        figureInTable(selection, run) ?? latest(main, energyNote(key.key, view, run) ? mark : ""),
      plot: main,
      grid,
    });
    const note = run.text.share_note;
    this.power.show(power && { title: "Power", note, now: latest(power, mark), plot: power });
    this.work.show(
      work && {
        title: "Work per joule",
        note: `${counter?.name}; ${note}`,
        now: latest(work, mark),
        plot: work,
      },
    );
    this.revealIfChanged(address);
    return key.key;
  }

  reveal(): void {
    this.main.element.scrollIntoView({ block: "nearest" });
  }

  destroy(): void {
    for (const panel of [this.main, this.power, this.work]) panel.destroy();
  }

  /** The link that changed the plot may be far above or below it. */
  private revealIfChanged({ key, host, rank }: Address): void {
    const subject = JSON.stringify([key, host, rank]);
    if (subject !== (this.subject ?? subject)) this.reveal();
    this.subject = subject;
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

  private fitAxis(plot?: TimedPlot): void {
    const from = Math.max(0, (plot?.times[0] ?? 0) - (plot?.step_s ?? 0) / 2);
    this.axis.setWhole({ from, to: Math.max(from + shortestAxisSeconds, plot?.times.at(-1) ?? 0) });
    if (plot) this.applyZoom();
  }
}
