import type { Line } from "../charts/line_chart";
import type { Combination, Plot, PlotLine } from "./answers";

/** A plot on the run's own time axis. */
export interface TimedPlot extends Plot {
  times: number[];
}

export function timed(plot: Plot, startUnixSeconds: number): TimedPlot {
  const first = plot.start_unix_s - startUnixSeconds;
  const length = plot.lines[0]?.values.length ?? 0;
  return { ...plot, times: Array.from({ length }, (_, i) => first + (i + 0.5) * plot.step_s) };
}

function lineName({ host, rank, thread }: PlotLine): string {
  if (thread != null) return `rank ${rank} thread ${thread}`;
  return rank != null ? `rank ${rank}` : (host ?? "job");
}

/** Commands that no launcher started are each rank 0, so only their nodes tell them apart. */
export function chartLines(lines: PlotLine[]): Line[] {
  const areDistinct = new Set(lines.map(lineName)).size === lines.length;
  return lines.map((line) => ({
    name: areDistinct ? lineName(line) : `${lineName(line)} on ${line.host}`,
    values: line.values,
  }));
}

/** The latest figure of the lines together. */
export function latestOf(lines: PlotLine[], combine: Combination): number | null {
  const known = lines.flatMap(({ now }) => now ?? []);
  if (known.length === 0) return null;
  return known.reduce((sum, value) => sum + value) / (combine === "mean" ? known.length : 1);
}
