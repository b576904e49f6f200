// What src/views/html/runs_page.cpp writes into the page.

export interface Axis {
  name: string;
  unit: string;
  isNumeric: boolean;
}

/** The mean round of a run, or of a group of runs. */
export interface Point {
  label: string;
  joules: number | null;
  /** Half of the 95% interval. */
  margin: number | null;
  energy: string;
  /** It succeeded, and its energy is whole. */
  isComparable: boolean;
  /** One for each axis. */
  values: (number | string | null)[];
}

export interface Runs {
  headline: string;
  bases: string[];
  note: string;
  axes: Axis[];
  /** One for each row of the table. */
  points: Point[];
  table: { headings: string[]; rows: string[][] };
}
