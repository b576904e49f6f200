import type uPlot from "uplot";
import { button, el, moreButton, refill } from "../common/dom";
import { colour, hue } from "../common/theme";
import { formatQuantity, formatTick, isBinary } from "../common/units";
import { Plot, swatch, tipRow } from "./plot";
import type { TimeAxis } from "./time_axis";
import type { HiddenLines } from "./view_in_url";

/** A null is a time without a reading, and is drawn as a gap. */
export type Values = (number | null)[];

export interface Line {
  name: string;
  values: Values;
  /** Where one point stands for several readings: the lowest and the highest of them. */
  spread?: { low: Values; high: Values };
  /** The sum of the others. */
  isTotal?: boolean;
}

export interface LineDesign {
  label: string;
  unit: string;
  height: number;
  namesCommands?: boolean;
  /** Without one, all lines are shown. It appears once there are `from` lines. */
  legend?: { from: number; hidden: HiddenLines };
  /** For charts that are to be compared: the range of values that each must hold. */
  extent?: () => [number, number];
}

const mostInLegend = 16;
const mostInTip = 10;
const binarySteps = Array.from({ length: 64 }, (_, power) => 2 ** power);

function columnsOf({ values, spread }: Line): Values[] {
  return spread ? [values, spread.high, spread.low] : [values];
}

/** Lines over time, each with its spread as a band, above a legend that hides and shows them. */
export class LineChart {
  private readonly canvas = el("div");
  private readonly legend = el("div", { className: "legend" });
  private hidden = new Set<string>();
  private legendLength = mostInLegend;
  private times: number[] = [];
  private lines: Line[] = [];
  private plot?: Plot;

  constructor(
    parent: HTMLElement,
    private readonly axis: TimeAxis,
    private readonly design: LineDesign,
  ) {
    parent.append(this.canvas, this.legend);
  }

  show(times: number[], lines: Line[]): void {
    const shape = () =>
      JSON.stringify(this.lines.map(({ name, spread }) => [name, !spread, this.hidden.has(name)]));
    const before = shape();
    const data: uPlot.AlignedData = [times, ...lines.flatMap(columnsOf)];
    const { legend } = this.design;
    const hasLegend = legend !== undefined && lines.length >= legend.from;
    this.times = times;
    this.lines = lines;
    this.hidden = hasLegend ? legend.hidden.names() : new Set();
    this.legend.hidden = !hasLegend;
    if (this.plot && shape() === before) {
      this.plot.chart.setData(data);
    } else {
      this.build(data);
      this.fillLegend();
    }
  }

  destroy(): void {
    this.plot?.destroy();
  }

  private colourOf(line: Line): string {
    if (line.isTotal) return "total";
    return hue(this.lines.filter((each) => !each.isTotal).indexOf(line));
  }

  private build(data: uPlot.AlignedData): void {
    const series: uPlot.Series[] = [];
    const bands: uPlot.Band[] = [];
    for (const line of this.lines) {
      const name = this.colourOf(line);
      const ink = (alpha: string) => () => colour(name) + alpha;
      const common = { show: !this.hidden.has(line.name), points: { show: false } };
      const fill = this.lines.length === 1 && !line.spread ? ink("1a") : undefined;
      const points = { show: false, filter: lonePoints, size: 4, fill: ink("") };
      series.push({ ...common, stroke: ink(""), width: 1.5, fill, points });
      if (!line.spread) continue;
      const edge = { ...common, stroke: ink("50"), width: 0.75 };
      series.push(edge, { ...edge });
      bands.push({ series: [series.length - 1, series.length], fill: ink("28") });
    }
    const { unit, extent } = this.design;
    this.plot?.destroy();
    this.plot = new Plot(
      this.canvas,
      this.axis,
      {
        ...this.design,
        series,
        bands,
        yRange: (_plot, least, most) => fromZero(...(extent?.() ?? [least, most])),
        yAxis: {
          space: 28,
          values: (_plot, ticks) => ticks.map((tick) => formatTick(tick, unit)),
          ...(isBinary(unit) && { incrs: binarySteps }),
        },
        describe: (plot, _time, y) => this.describe(plot.cursor.idx ?? 0, y),
      },
      data,
    );
  }

  /** Of many lines, those nearest to the pointer. */
  private describe(index: number, y: number): Node[] {
    const distance = (line: Line) => Math.abs((line.values[index] ?? Number.MAX_VALUE) - y);
    let lines = this.lines.filter((line) => !this.hidden.has(line.name));
    if (lines.length > mostInTip) {
      lines = lines.sort((a, b) => distance(a) - distance(b)).slice(0, mostInTip);
    }
    return lines.map((line) => {
      const spell = (values?: Values) => formatQuantity(values?.[index], this.design.unit);
      const [low, high] = [spell(line.spread?.low), spell(line.spread?.high)];
      const spread = low === high ? "" : ` (${low} to ${high})`;
      return tipRow(line.name, spell(line.values) + spread, this.colourOf(line));
    });
  }

  private fillLegend(): void {
    const entries = this.lines.slice(0, this.legendLength).map((line) => {
      const entry = button(line.name, () => {
        this.design.legend?.hidden.toggle(line.name);
        this.show(this.times, this.lines);
      });
      entry.ariaPressed = String(!this.hidden.has(line.name));
      entry.prepend(swatch(this.colourOf(line)));
      return entry;
    });
    const rest = this.lines.length - entries.length;
    const showAll = () => {
      this.legendLength = Number.POSITIVE_INFINITY;
      this.fillLegend();
    };
    refill(this.legend, ...entries, rest > 0 && moreButton(rest, showAll));
  }
}

function fromZero(least: number | null, most: number | null): uPlot.Range.MinMax {
  const [low, high] = [Math.min(0, least ?? 0), Math.max(0, most ?? 0)];
  return low === high ? [0, 1] : [low * 1.05, high * 1.05];
}

/** A reading between two gaps makes no line, so it gets a dot. */
function lonePoints(plot: uPlot, column: number): number[] {
  const values = plot.data[column] ?? [];
  const lone: number[] = [];
  for (let at = 0; at < values.length; at++) {
    if (values[at] != null && values[at - 1] == null && values[at + 1] == null) lone.push(at);
  }
  return lone;
}
