import { LineChart } from "../charts/line_chart";
import type { TimeAxis } from "../charts/time_axis";
import { el, refill } from "../common/dom";
import { formatQuantity } from "../common/units";
import { changed, link } from "./address";
import type { Grid, PlotLine } from "./answers";
import { chartLines, latestOf, type TimedPlot } from "./plot_lines";

interface RankCell {
  element: HTMLElement;
  header: HTMLElement;
  chart: LineChart;
}

/** A chart for each rank, row by row, all on the same scales. */
export class RankGrid {
  private readonly element = el("div", { className: "ranks" });
  private readonly cells = new Map<number, RankCell>();
  private extent: [number, number] = [0, 0];

  constructor(
    parent: HTMLElement,
    private readonly axis: TimeAxis,
    private readonly grid: Grid,
  ) {
    this.element.style.gridTemplateColumns = `repeat(${grid.columns}, minmax(190px, 1fr))`;
    parent.append(this.element);
  }

  show(plot: TimedPlot): void {
    const ranks = new Map<number, PlotLine[]>();
    let [least, most] = [0, 0];
    for (const line of plot.lines) {
      ranks.set(line.rank ?? 0, [...(ranks.get(line.rank ?? 0) ?? []), line]);
      for (const value of line.values)
        [least, most] = [Math.min(least, value ?? 0), Math.max(most, value ?? 0)];
    }
    this.extent = [least, most];
    for (const [rank, cell] of this.cells) {
      if (ranks.has(rank)) continue;
      cell.chart.destroy();
      cell.element.remove();
      this.cells.delete(rank);
    }
    const rowOf = (rank: number) => Math.floor(rank / this.grid.columns);
    const firstRow = rowOf(Math.min(...ranks.keys()));
    for (const [rank, lines] of ranks) {
      const cell = this.cells.get(rank) ?? this.addCell(rank, plot.unit);
      cell.element.style.gridArea = `${rowOf(rank) - firstRow + 1} / ${(rank % this.grid.columns) + 1}`;
      refill(
        cell.header,
        link(changed({ rank: String(rank) }), `rank ${rank}`),
        el("span", { className: "note grows" }, lines[0]?.host ?? ""),
        el("b", { className: "latest" }, formatQuantity(latestOf(lines, plot.combine), plot.unit)),
      );
      cell.chart.show(plot.times, chartLines(lines));
    }
  }

  destroy(): void {
    for (const { chart } of this.cells.values()) chart.destroy();
  }

  private addCell(rank: number, unit: string): RankCell {
    const [header, place] = [el("header"), el("div")];
    const element = this.element.appendChild(el("div", { className: "rank" }, header, place));
    const height = this.grid.rows > 2 ? 110 : 150;
    const design = {
      label: `rank ${rank}`,
      unit,
      height,
      extent: () => this.extent,
    };
    const cell = { element, header, chart: new LineChart(place, this.axis, design) };
    this.cells.set(rank, cell);
    return cell;
  }
}
