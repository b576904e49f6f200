import type uPlot from "uplot";
import { colour } from "../common/theme";
import { formatDuration } from "../common/units";

/** A command of `jobwatt control`, at its time from the run's start. */
export interface Command {
  time_s: number;
  command: string;
}

export const commandHeadings = ["command", ">time"];
/** The room that their words take above a chart. */
export const commandLabelHeight = 14;

const longestLabel = 36;
const reachPixels = 5;

export function commandRows(commands: Command[]): string[][] {
  return commands.map(({ time_s, command }) => [command, formatDuration(time_s)]);
}

/** Those whose line is under the pointer, `left` pixels into the chart. */
export function commandsAt(plot: uPlot, commands: Command[], left: number): Command[] {
  return commands.filter(({ time_s }) => Math.abs(plot.valToPos(time_s, "x") - left) < reachPixels);
}

/** A dashed line for each and, with a `font`, the words of as many as have room. */
export function paintCommands(plot: uPlot, commands: Command[], font?: string): void {
  const { ctx, bbox } = plot;
  const ratio = devicePixelRatio;
  const top = bbox.top - (font ? commandLabelHeight * ratio : 0);
  ctx.save();
  Object.assign(ctx, { font, textAlign: "left", textBaseline: "top", lineWidth: ratio });
  ctx.strokeStyle = ctx.fillStyle = colour("warning");
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  let freeFrom = 0;
  for (const { time_s, command } of commands) {
    const x = Math.floor(plot.valToPos(time_s, "x", true)) + ratio / 2;
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    const label = command.length > longestLabel ? `${command.slice(0, longestLabel)}…` : command;
    const width = ctx.measureText(label).width + 8 * ratio;
    const from = x + width > ctx.canvas.width ? x - width : x;
    const isLabelled = font !== undefined && from >= freeFrom;
    ctx.beginPath();
    ctx.moveTo(x, isLabelled ? top : bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    if (!isLabelled) continue;
    ctx.fillText(label, from + 4 * ratio, top);
    freeFrom = from + width;
  }
  ctx.restore();
}
