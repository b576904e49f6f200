import type { Command } from "../charts/commands";
import type { Figure, Finding, WarningGroup } from "../common/layout";

// What the server answers, as far as the page uses it; see docs/reference/http.md. Each `text` has
// figures in the words of the text report, so the page words none of them itself.

export type State = "running" | "silent" | "finished" | "interrupted";
export type View = "value" | "rate" | "per-joule";
export type Level = "job" | "node" | "rank" | "thread";
export type Combination = "sum" | "mean";
export type Span = "recent" | "whole";

export interface Grid {
  rows: number;
  columns: number;
}

/** Of the hardware, and of the job's share of it. */
export type EnergyText = Record<"energy" | "watts" | "share" | "share_watts" | "basis", string>;

export interface RunEntry {
  id: string;
  name: string | null;
  state: State;
  exit_code: number | null;
  signal: number | null;
  node_count: number;
  /** Other work had a noticeable part of the energy. */
  is_shared: boolean;
  text: EnergyText &
    Record<"state" | "started" | "time" | "estimate_mark" | "power_note" | "share_note", string>;
}

export interface Counter {
  name: string;
  key: string;
  text: Record<"value" | "per_second" | "per_joule", string>;
}

export interface Run extends RunEntry {
  command: string[];
  rank_count: number;
  start_unix_s: number | null;
  allows_control: boolean;
  worker_changes: number;
  control: Command[];
  loaded: number;
  power_now: Figure | null;
  key_figures: Figure[];
  warning_groups: WarningGroup[];
  advice: Finding[];
  devices: {
    source: string;
    name: string;
    key: string;
    counted: boolean;
    text: Record<"energy" | "watts" | "basis", string>;
  }[];
  regions: {
    name: string;
    key: string;
    calls: number;
    text: Record<"threads" | "time" | "energy" | "share" | "basis", string>;
  }[];
  counters: Counter[];
}

export interface RunNode {
  host: string;
  state: State;
  ranks: number[];
  text: EnergyText & { state: string };
}

export interface Key {
  key: string;
  name: string;
  group: string;
  unit: string;
  views: View[];
  levels: Level[];
}

export interface PlotLine {
  host: string | null;
  rank: number | null;
  thread: number | null;
  now: number | null;
  values: (number | null)[];
}

export interface Plot {
  combine: Combination;
  unit: string;
  start_unix_s: number;
  step_s: number;
  line_count: number;
  lines: PlotLine[];
}

export interface RankWorkers {
  rank: number;
  host: string;
  workers: { core: number; state: string }[];
}

export interface Acknowledgement {
  complete: boolean;
  /** Hosts. */
  unanswered: string[];
  ranks: RankWorkers[];
}
