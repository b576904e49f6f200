import type uPlot from "uplot";
import { el } from "../common/dom";
import { hue, ramp } from "../common/theme";
import { formatQuantity } from "../common/units";
import { LabelFitter } from "./labels";
import { labelRoom, Plot, tipRow } from "./plot";
import type { TimeAxis } from "./time_axis";

/** Rows of equal steps of time from 0 to `duration`, row after row. NaN is no reading. */
export interface Cells {
  rows: string[];
  duration: number;
  values: Float32Array;
  /** The values that get the first and the last colour. */
  low: number;
  high: number;
}

export interface HeatDesign {
  label: string;
  unit: string;
  /** Each row has a colour of its own, in place of one scale for all. */
  lanes?: boolean;
}

const scaleColours = ["heat-0", "heat-1", "heat-2", "heat-3", "heat-4"];
const rowHeight = 20;

/** Rows by time. Where cells share a pixel it shows the highest, so that no peak is lost. */
export class HeatMap {
  private readonly plot: Plot;
  private readonly columns: number;
  /** How many rows the picture has, which may be fewer than the cells have. */
  private bands = 1;

  constructor(
    parent: HTMLElement,
    axis: TimeAxis,
    private readonly design: HeatDesign,
    private cells: Cells,
  ) {
    const rows = cells.rows.length;
    const height = Math.min(rows * rowHeight, design.lanes ? Number.POSITIVE_INFINITY : 340);
    const stride = Math.ceil((rows * 16) / height);
    const labelled = [...cells.rows.keys()].filter((row) => row % stride === 0);
    const fitter = new LabelFitter(cells.rows);
    this.columns = cells.values.length / rows;
    this.plot = new Plot(
      parent,
      axis,
      {
        label: design.label,
        height: height + 32,
        yRange: [0, rows],
        yAxis: {
          grid: { show: false },
          space: 1,
          splits: labelled.map((row) => rows - row - 0.5),
          filter: (_plot, ticks) => ticks,
          values: (plot) => labelled.map((row) => fitter.fit(row, labelRoom(plot, axis))),
        },
        paint: (plot) => this.paint(plot),
        describe: (_plot, time, y) => this.describe(time, rows - y),
      },
      [
        [0, cells.duration],
        [null, null],
      ],
    );
  }

  /** Other values for the same rows and columns. */
  show(cells: Cells): void {
    this.cells = cells;
    this.plot.chart.redraw();
  }

  destroy(): void {
    this.plot.destroy();
  }

  /** The index of the highest cell of a band within some columns; -1 if none has a reading. */
  private highest(band: number, first: number, end: number): number {
    const { rows, values } = this.cells;
    const lastRow = Math.floor(((band + 1) * rows.length) / this.bands);
    let [found, most] = [-1, Number.NEGATIVE_INFINITY];
    for (let row = Math.floor((band * rows.length) / this.bands); row < lastRow; row++) {
      for (let at = row * this.columns + first; at < row * this.columns + end; at++) {
        const value = values[at] ?? Number.NaN;
        if (value > most) {
          most = value;
          found = at;
        }
      }
    }
    return found;
  }

  private picture(first: number, count: number, width: number): OffscreenCanvas {
    const { values, low, high } = this.cells;
    const image = new ImageData(width, this.bands);
    const pixels = new Uint32Array(image.data.buffer);
    const scale = ramp(scaleColours);
    const levelsPerUnit = high > low ? 255 / (high - low) : 0;
    const columnAt = (x: number) => first + Math.floor((x * count) / width);
    for (let band = 0; band < this.bands; band++) {
      const colours = this.design.lanes ? ramp(["lane", hue(band)]) : scale;
      for (let x = 0; x < width; x++) {
        const value = values[this.highest(band, columnAt(x), columnAt(x + 1))];
        if (value === undefined) continue;
        let level = Math.max(0, Math.min(255, Math.round((value - low) * levelsPerUnit)));
        // A lane shows even the briefest visit.
        if (this.design.lanes && value > 0) level = 48 + Math.round(level * (207 / 255));
        pixels[band * width + x] = colours[level] ?? 0;
      }
    }
    const canvas = new OffscreenCanvas(width, this.bands);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  }

  private paint(plot: uPlot): void {
    const { ctx, bbox } = plot;
    const step = this.cells.duration / this.columns;
    const first = Math.max(0, Math.floor((plot.scales.x?.min ?? 0) / step));
    const end = Math.min(this.columns, Math.ceil((plot.scales.x?.max ?? 0) / step));
    const left = plot.valToPos(first * step, "x", true);
    const width = plot.valToPos(end * step, "x", true) - left;
    if (!(end > first && width >= 1)) return;
    this.bands = Math.min(this.cells.rows.length, Math.floor(bbox.height));
    const picture = this.picture(first, end - first, Math.min(end - first, Math.floor(width)));
    ctx.save();
    ctx.beginPath();
    const bandHeight = bbox.height / this.bands;
    const gap = bandHeight >= 10 * devicePixelRatio ? 2 * devicePixelRatio : 0;
    for (let band = 0; band < this.bands; band += gap ? 1 : this.bands) {
      const top = Math.round(bbox.top + band * bandHeight + gap / 2);
      ctx.rect(bbox.left, top, bbox.width, gap ? Math.floor(bandHeight - gap) : bbox.height);
    }
    ctx.clip();
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(picture, left, bbox.top, width, bbox.height);
    ctx.restore();
  }

  private describe(time: number, row: number): Node[] {
    const { rows, values, duration } = this.cells;
    const within = (part: number, count: number) =>
      Math.max(0, Math.min(count - 1, Math.floor(part * count)));
    const column = within(time / duration, this.columns);
    const at = this.highest(within(row / rows.length, this.bands), column, column + 1);
    const name =
      rows[at < 0 ? within(row / rows.length, rows.length) : Math.floor(at / this.columns)];
    return [
      tipRow(name ?? "", at < 0 ? "no reading" : formatQuantity(values[at], this.design.unit)),
    ];
  }
}

export function heatScale({ low, high }: Cells, unit: string): HTMLElement {
  const bar = el("span", { className: "scale" });
  const stops = scaleColours.map((name) => `var(--${name})`).join();
  bar.style.background = `linear-gradient(to right, ${stops})`;
  return el("span", {}, formatQuantity(low, unit), bar, formatQuantity(high, unit));
}
