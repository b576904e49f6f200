import uPlot from "uplot";
import { el, fill } from "../common/dom";
import { colour, onThemeChange } from "../common/theme";
import { formatElapsed } from "../common/units";
import { commandLabelHeight, commandsAt, paintCommands } from "./commands";
import { fontAt } from "./labels";
import type { TimeAxis } from "./time_axis";
import { listenForZoom } from "./zoom_gestures";

export interface PlotDesign {
  label: string;
  height: number;
  namesCommands?: boolean;
  yAxis: uPlot.Axis;
  yRange: uPlot.Scale.Range;
  series?: uPlot.Series[];
  bands?: uPlot.Band[];
  paint?: (plot: uPlot) => void;
  /** What to say about the place under the pointer. */
  describe: (plot: uPlot, time: number, y: number) => Node[];
}

const labelGap = 6;
const tipMargin = 4;
const mostCommandsInTip = 5;
const timeSteps = [
  ...[1e-4, 1e-3, 1e-2, 0.1, 1].flatMap((decade) => [decade, 2 * decade, 5 * decade]),
  ...[1, 60].flatMap((unit) => [10, 15, 30, 60, 120, 300].map((count) => unit * count)),
  ...[12, 24, 48, 168, 720, 8760].map((hours) => hours * 3600),
];

function styled(axis: uPlot.Axis): uPlot.Axis {
  const grid = { stroke: () => colour("grid"), width: 1 };
  const font = fontAt(1);
  return {
    font,
    stroke: () => colour("muted"),
    grid,
    ticks: { show: false },
    gap: labelGap,
    ...axis,
  };
}

/** The pixels for the labels to the left of a chart. Long names get up to two fifths of it. */
export function labelRoom(plot: uPlot, axis: TimeAxis): number {
  return Math.ceil(Math.max(64, Math.min(axis.nameWidth, 0.4 * plot.width)));
}

/** A uPlot on a shared time axis, which follows its element's width and the theme. */
export class Plot {
  readonly chart: uPlot;
  private readonly tip = el("div", { className: "tip", role: "tooltip", hidden: true });
  private readonly stops: (() => void)[];
  private pointedAt = false;

  constructor(
    parent: HTMLElement,
    private readonly axis: TimeAxis,
    private readonly design: PlotDesign,
    data: uPlot.AlignedData,
  ) {
    this.chart = new uPlot(this.options(parent.clientWidth), data, parent);
    Object.assign(this.chart.root, { role: "img", ariaLabel: design.label });
    this.chart.over.append(this.tip);
    this.listenToPointer();
    listenForZoom(this.chart, axis);
    const resizing = new ResizeObserver(() => {
      const width = parent.clientWidth;
      if (width > 0 && width !== this.chart.width) this.chart.setSize({ ...design, width });
    });
    resizing.observe(parent);
    this.stops = [
      () => resizing.disconnect(),
      onThemeChange(() => this.chart.redraw()),
      axis.listen(() => this.chart.setScale("x", { min: axis.range.from, max: axis.range.to })),
    ];
  }

  destroy(): void {
    for (const stop of this.stops) stop();
    this.chart.destroy();
  }

  private options(width: number): uPlot.Options {
    const { axis, design } = this;
    const times: uPlot.Axis = {
      size: 24,
      space: 70,
      incrs: timeSteps,
      values: (_plot, ticks, _axis, _space, step) =>
        ticks.map((tick) => formatElapsed(tick, step, axis.range.to >= 120)),
    };
    const hasLabels = () => Boolean(design.namesCommands) && axis.commands.length > 0;
    return {
      width,
      height: design.height,
      padding: [() => 8 + (hasLabels() ? commandLabelHeight : 0), 18, 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        sync: { key: axis.key, filters: { pub: (type) => type === "mousemove" } },
        bind: { mousedown: () => null, dblclick: () => null },
      },
      scales: {
        x: { time: false, range: () => [axis.range.from, axis.range.to] },
        y: { range: design.yRange },
      },
      axes: [
        styled(times),
        styled({ size: (plot) => labelRoom(plot, axis) + labelGap + 2, ...design.yAxis }),
      ],
      series: [{}, ...(design.series ?? [{}])],
      bands: design.bands ?? [],
      hooks: {
        draw: [
          (plot) => design.paint?.(plot),
          (plot) =>
            paintCommands(plot, axis.commands, hasLabels() ? fontAt(devicePixelRatio) : undefined),
        ],
        setCursor: [(plot) => this.showTip(plot)],
      },
    };
  }

  private listenToPointer(): void {
    const { over } = this.chart;
    // A tap also comes as events of the mouse, which stays until the next tap.
    over.onmouseenter = () => {
      this.pointedAt = true;
    };
    over.onmouseleave = () => {
      this.pointedAt = false;
      this.tip.hidden = true;
      for (const plot of uPlot.sync(this.axis.key).plots) plot.setCursor({ left: -10, top: -10 });
    };
  }

  private showTip(plot: uPlot): void {
    const { left = -1, top = -1 } = plot.cursor;
    this.tip.hidden = !this.pointedAt || left < 0 || left > plot.over.clientWidth;
    if (this.tip.hidden) return;
    const { from, to } = this.axis.range;
    const time = plot.posToVal(left, "x");
    fill(
      this.tip,
      el("div", { className: "note" }, formatElapsed(time, (to - from) / 500, to >= 120)),
      ...this.design.describe(plot, time, plot.posToVal(top, "y")),
      ...commandsAt(plot, this.axis.commands, left)
        .slice(0, mostCommandsInTip)
        .map(({ command }) => tipRow(command, "command", "warning")),
    );
    const width = this.tip.offsetWidth;
    const beside = left < plot.over.clientWidth / 2 ? left + 14 : left - 14 - width;
    const origin = plot.over.getBoundingClientRect().left;
    const rightmost = document.documentElement.clientWidth - tipMargin - width - origin;
    const x = Math.max(tipMargin - origin, Math.min(beside, rightmost));
    const y = Math.max(0, Math.min(top, plot.over.clientHeight - this.tip.offsetHeight));
    this.tip.style.translate = `${x}px ${y}px`;
  }
}

export function swatch(colourName: string): HTMLElement {
  const element = el("span", { className: "swatch" });
  element.style.background = `var(--${colourName})`;
  return element;
}

export function tipRow(name: string, value: string, colourName?: string): HTMLElement {
  const label = el("span", {}, colourName && swatch(colourName), name);
  return el("div", { className: "row" }, label, el("b", {}, value));
}
