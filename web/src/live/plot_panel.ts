import { LineChart } from "../charts/line_chart";
import type { TimeAxis } from "../charts/time_axis";
import { HiddenLines } from "../charts/view_in_url";
import { el, fill, refill } from "../common/dom";
import { addressState } from "./address";
import type { Grid } from "./answers";
import { chartLines, type TimedPlot } from "./plot_lines";
import { RankGrid } from "./rank_grid";

export interface PlotContent {
  title: string;
  note: string;
  /** The latest figure. */
  now?: string;
  plot?: TimedPlot;
  grid?: Grid;
}

/** One plot of the server's, as a chart or as a grid of them. */
export class PlotPanel {
  private readonly header = el("header");
  private readonly place = el("div");
  readonly element: HTMLElement;
  private drawing?: LineChart | RankGrid;
  private shape = "";

  constructor(
    name: string,
    private readonly axis: TimeAxis,
    private readonly height: number,
    ...options: HTMLElement[]
  ) {
    const parts = [this.header, ...options, this.place];
    this.element = el("section", { className: "panel", ariaLabel: name }, ...parts);
  }

  /** Without content, the panel is hidden. */
  show(content?: PlotContent): void {
    this.element.hidden = !content;
    if (!content) return;
    const { title, note, now, grid } = content;
    const plot = content.plot?.lines.length ? content.plot : undefined;
    refill(
      this.header,
      el("h2", {}, title),
      el("span", { className: "note grows" }, note),
      el("b", { className: "latest" }, now ?? ""),
    );
    const shape = JSON.stringify([title, plot?.unit, grid]);
    if (shape !== this.shape) {
      this.shape = shape;
      this.destroy();
      fill(this.place, !plot && el("p", { className: "note" }, "Nothing has been read yet."));
      const design = plot && {
        label: title,
        unit: plot.unit,
        height: this.height,
        namesCommands: true,
        legend: { from: 2, hidden: new HiddenLines(addressState) },
      };
      this.drawing =
        design &&
        (grid
          ? new RankGrid(this.place, this.axis, grid)
          : new LineChart(this.place, this.axis, design));
    }
    if (!plot) return;
    if (this.drawing instanceof RankGrid) this.drawing.show(plot);
    else this.drawing?.show(plot.times, chartLines(plot.lines));
  }

  destroy(): void {
    this.drawing?.destroy();
  }
}
