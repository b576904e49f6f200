import type { Line } from "../charts/line_chart";
import type { Plot, PlotLine } from "./answers";

/** A plot on the run's own time axis. */
export interface TimedPlot extends Plot {
  times: number[];
}

export function timed(plot: Plot, startUnixSeconds: number): TimedPlot {
  const first = plot.start_unix_s - startUnixSeconds;
  const length = plot.lines[0]?.values.length ?? 0;
  return { ...plot, times: Array.from({ length }, (_, i) => first + (i + 0.5) * plot.step_s) };
}

export function chartLine({ host, rank, thread, values }: PlotLine): Line {
  if (thread != null) return { name: `rank ${rank} thread ${thread}`, values };
  return { name: rank != null ? `rank ${rank}` : (host ?? "job"), values };
}

/** The latest figure of the lines together, where adding them makes sense. */
export function latestOf(lines: PlotLine[]): number | null {
  const known = lines.flatMap(({ now }) => now ?? []);
  return known.length > 0 ? known.reduce((sum, value) => sum + value) : null;
}
