import type { Command } from "../charts/commands";

// What the server answers, as far as the page uses it; see docs/api.md.

export type State = "running" | "silent" | "finished" | "interrupted";
export type View = "value" | "rate" | "per-joule";
export type Level = "job" | "node" | "rank" | "thread";
export type Span = "recent" | "whole";

export interface Grid {
  rows: number;
  columns: number;
}

export interface Energy {
  joules: number | null;
  low_joules: number | null;
  high_joules: number | null;
  basis: "measured" | "estimated" | "mixed" | "unavailable";
  covers: string[];
  missing_s: number;
}

export interface RunEntry {
  id: string;
  name: string | null;
  started_at: string | null;
  state: State;
  duration_s: number;
  energy: Energy;
  node_count: number;
  watts: number | null;
}

export interface Run extends RunEntry {
  command: string[];
  exit_code: number | null;
  mean_watts: number | null;
  job_share: { energy: Energy };
  silent_nodes: number;
  missing_nodes: number;
  rank_count: number;
  start_unix_s: number | null;
  allows_control: boolean;
  parked_workers: number | null;
  control: Command[];
  loaded: number;
  devices: {
    source: string;
    name: string;
    key: string;
    counted: boolean;
    watts: number | null;
    energy: Energy;
  }[];
  regions: {
    name: string;
    key: string;
    calls: number;
    duration_s: number;
    energy: Energy;
    threads: number | null;
  }[];
  counters: {
    name: string;
    key: string;
    value: number | null;
    per_second: number | null;
    per_joule: number | null;
  }[];
  warnings: { code: string; host: string | null; message: string }[];
}

export interface RunNode {
  host: string;
  state: State;
  silent_s: number | null;
  duration_s: number;
  watts: number | null;
  energy: Energy;
  ranks: number[];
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
