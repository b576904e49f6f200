import { type Cells, HeatMap, heatScale } from "../charts/heat_map";
import { labelWidth } from "../charts/labels";
import { type Line, LineChart, type Values } from "../charts/line_chart";
import type { TimeAxis } from "../charts/time_axis";
import { HiddenLines } from "../charts/view_in_url";
import { choice, el, fill } from "../common/dom";
import { formatDuration } from "../common/units";
import type { UrlState } from "../common/url_state";
import { type Chart, type PackedLine, unpack } from "./data";

interface Drawing {
  destroy(): void;
}

const countersShownAtFirst = 3;

/** A value holds for its whole bin, so each bin gets a point at either end. */
function stairs(line: PackedLine, part: "mean" | "low" | "high"): Values {
  const points: Values = [];
  for (const value of unpack(line, part)) {
    const point = Number.isNaN(value) ? null : value;
    points.push(point, point);
  }
  return points;
}

function drawLines(place: HTMLElement, axis: TimeAxis, chart: Chart, url: UrlState): Drawing {
  const lines = chart.lines.map(
    (line): Line => ({
      name: line.name,
      isTotal: line.isTotal,
      values: stairs(line, "mean"),
      spread: line.high ? { low: stairs(line, "low"), high: stairs(line, "high") } : undefined,
    }),
  );
  const times = Array.from(
    { length: lines[0]?.values.length ?? 0 },
    (_, point) => (Math.floor(point / 2) + (point % 2 ? 0.9999 : 0)) * chart.binSeconds,
  );
  const height = chart.kind === "power" ? 260 : 140;
  const drawing = new LineChart(place, axis, {
    label: chart.title,
    unit: chart.unit,
    height,
    namesCommands: chart.kind === "power",
    legend: {
      from: chart.kind === "counter" ? 2 : 1,
      hidden: new HiddenLines(url, `${chart.title}/`),
    },
  });
  drawing.show(times, lines);
  return drawing;
}

function cellsOf(chart: Chart, part: "mean" | "high"): Cells {
  const rows = chart.lines.map((line) => unpack(line, part));
  const columns = rows[0]?.length ?? 0;
  const values = new Float32Array(rows.length * columns);
  for (const [index, row] of rows.entries()) values.set(row, index * columns);
  let [low, high] = [Number.POSITIVE_INFINITY, 0];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  // Stretched over all colours, the noise of a steady run would look like an event.
  low = chart.kind === "regions" ? 0 : Math.min(low, 0.8 * high);
  const names = chart.lines.map((line) => line.name);
  return { rows: names, duration: columns * chart.binSeconds, values, low, high };
}

function drawNodes(place: HTMLElement, axis: TimeAxis, chart: Chart): Drawing {
  const highest = cellsOf(chart, "high");
  const drawing = new HeatMap(place, axis, { label: chart.title, unit: chart.unit }, highest);
  const scale = el("span", {}, heatScale(highest, chart.unit));
  const legend = el("div", { className: "legend" }, scale);
  if (chart.lines.some((line) => line.high)) {
    const show = (part: "high" | "mean") => {
      const cells = cellsOf(chart, part);
      drawing.show(cells);
      fill(scale, heatScale(cells, chart.unit));
    };
    const parts = choice("Value of a cell", { high: "Peak", mean: "Mean" }, "high", show);
    legend.append(
      el("span", { className: "pushed" }, parts, `of each ${formatDuration(chart.binSeconds)}`),
    );
  }
  place.append(legend);
  return drawing;
}

function draw(place: HTMLElement, axis: TimeAxis, chart: Chart, url: UrlState): Drawing {
  if (chart.kind === "nodes") return drawNodes(place, axis, chart);
  if (chart.kind !== "regions") return drawLines(place, axis, chart, url);
  const design = { label: chart.title, unit: chart.unit, lanes: true };
  return new HeatMap(place, axis, design, cellsOf(chart, "mean"));
}

/** Charts below each other on one time axis. Each is drawn when it is first opened. */
export class ChartPanels {
  private drawings: Drawing[] = [];
  /** What the reader opened or closed, which outlasts a change of node. */
  private readonly opened = new Map<string, boolean>();

  constructor(
    private readonly parent: HTMLElement,
    private readonly axis: TimeAxis,
    private readonly url: UrlState,
  ) {}

  show(charts: Chart[]): void {
    for (const drawing of this.drawings) drawing.destroy();
    this.drawings = [];
    fill(this.parent, charts.length === 0 && el("p", { className: "note" }, "Nothing was read."));
    const rows = charts
      .filter(({ kind }) => kind === "nodes" || kind === "regions")
      .flatMap(({ lines }) => lines);
    this.axis.nameWidth = rows.reduce((most, { name }) => Math.max(most, labelWidth(name)), 0);
    let counters = 0;
    for (const chart of charts) {
      if (chart.kind === "counter") counters++;
      this.add(chart, chart.kind !== "resource" && counters <= countersShownAtFirst);
    }
  }

  private add(chart: Chart, openAtFirst: boolean): void {
    const key = `${chart.kind}/${chart.unit}/${chart.title}`;
    const place = el("div");
    const summary = el(
      "summary",
      {},
      el("h3", {}, chart.kind === "resource" ? chart.title.replaceAll("-", " ") : chart.title),
      el("span", { className: "note" }, chart.note),
    );
    const hidesLines = new HiddenLines(this.url, `${chart.title}/`).names().size > 0;
    const open = this.opened.get(key) ?? (openAtFirst || hidesLines);
    const details = el("details", { className: `chart ${chart.kind}`, open }, summary, place);
    const drawIfOpen = () => {
      this.opened.set(key, details.open);
      if (details.open && details.isConnected && !place.firstChild) {
        this.drawings.push(draw(place, this.axis, chart, this.url));
      }
    };
    details.ontoggle = drawIfOpen;
    this.parent.append(details);
    drawIfOpen();
  }
}
