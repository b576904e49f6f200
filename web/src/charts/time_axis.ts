import type { Command } from "./commands";

export interface Range {
  from: number;
  to: number;
}

const shortest = 1e-3;

/** The stretch of a run, in seconds from its start, that several charts show together. */
export class TimeAxis {
  private static made = 0;
  /** Charts with the same key move one cursor. */
  readonly key = `axis-${TimeAxis.made++}`;
  /** Every chart marks them, from its next drawing on. */
  commands: Command[] = [];
  /** The pixels that the longest name of a row needs. All charts leave as many, to line up. */
  nameWidth = 0;
  private readonly listeners = new Set<() => void>();
  private part?: Range;

  constructor(private whole: Range) {}

  get range(): Range {
    return this.part ?? this.whole;
  }

  /** The part that was zoomed to, if any. */
  get zoomed(): Range | undefined {
    return this.part;
  }

  /** Returns the function that stops listening. */
  listen(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  setWhole(whole: Range): void {
    this.whole = whole;
    this.changed();
  }

  /** Without a range, or with one that holds everything, it shows the whole again. */
  zoom(range?: Range): void {
    const { from: first, to: last } = this.whole;
    const length = range ? Math.max(shortest, range.to - range.from) : Number.POSITIVE_INFINITY;
    if (range && length < last - first) {
      const from = Math.max(first, Math.min(range.from, last - length));
      this.part = { from, to: from + length };
    } else {
      this.part = undefined;
    }
    this.changed();
  }

  /** Keeps the time `around` where it is. */
  scale(factor: number, around = (this.range.from + this.range.to) / 2): void {
    const { from, to } = this.range;
    this.zoom({ from: around - (around - from) * factor, to: around + (to - around) * factor });
  }

  /** By a part of what is shown. */
  shift(part: number): void {
    const { from, to } = this.range;
    this.zoom({ from: from + (to - from) * part, to: to + (to - from) * part });
  }

  private changed(): void {
    for (const listener of this.listeners) listener();
  }
}
