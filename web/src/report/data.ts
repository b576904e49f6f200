import type { Command } from "../charts/commands";
import type { Figure, Finding, WarningGroup } from "../common/layout";

// What src/views/html/html_report.cpp writes into the page.

/** Each text is base64 of 16-bit codes, a code for each bin; a value is `least + code * step`. */
export interface PackedLine {
  name: string;
  isTotal: boolean;
  least: number;
  step: number;
  mean: string;
  /** Empty where nothing was thinned. */
  low: string;
  high: string;
}

export interface Chart {
  kind: "power" | "nodes" | "activities" | "regions" | "counter" | "resource";
  title: string;
  note: string;
  unit: string;
  binSeconds: number;
  lines: PackedLine[];
}

export interface Table {
  title: string;
  headings: string[];
  rows: string[][];
  omittedRows: number;
}

export interface FlameGraphData {
  label: string;
  total: number;
  /**
   * Three numbers for each frame: its parent, its function, and its millionths of the total with all
   * that it calls. Frames count from 1, and parent 0 is the root.
   */
  frames: number[];
}

export interface Flames {
  unit: string;
  basis: string;
  /** A name and a library each. */
  functions: [string, string][];
  graphs: FlameGraphData[];
}

export interface Report {
  headline: string;
  id: string;
  started: string;
  figures: Figure[];
  warnings: WarningGroup[];
  seconds: number;
  control: Command[];
  charts: Chart[];
  nodeCount: number;
  nodes: { host: string; energy: string; charts: Chart[] }[];
  flames: Flames | null;
  tables: Table[];
  /** For each text in a table that says "and 4 more", the same with nothing left out. */
  inFull: [string, string][];
  advice: Finding[];
}

const unknownCode = 0xffff;

/** NaN where nothing is known. */
export function unpack(line: PackedLine, part: "mean" | "low" | "high"): Float32Array {
  const bytes = atob(line[part] || line.mean);
  const values = new Float32Array(bytes.length / 2);
  for (let bin = 0; bin < values.length; bin++) {
    const code = bytes.charCodeAt(2 * bin) | (bytes.charCodeAt(2 * bin + 1) << 8);
    values[bin] = code === unknownCode ? Number.NaN : line.least + code * line.step;
  }
  return values;
}
