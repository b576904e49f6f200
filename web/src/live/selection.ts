import type { Address } from "./address";
import type { Grid, Key, Level, Span, View } from "./answers";
import type { Query } from "./api";

/** An address made sense of: what a key cannot show gives way to what it can. */
export interface Selection {
  key: Key;
  view: View;
  levels: Level[];
  by: Level;
  span: Span;
  /** Set if each rank has a chart of its own. */
  grid?: Grid;
  host?: string;
  rank?: string;
  page: number;
  /** Why the ranks or threads that the address asks for are not shown. */
  unmet?: string;
}

export const powerKey = "power";
export const shareKey = "power/job-share";

export function isSetCounter({ group, views }: Key): boolean {
  return group === "counter" && !views.includes("rate");
}

function oneOf<Value extends string>(values: Value[], ...wanted: (string | undefined)[]) {
  return wanted.find((value): value is Value => values.includes(value as Value));
}

export function parseGrid(text = ""): Grid | undefined {
  const [, rows, columns] = text.match(/^([1-9]\d{0,3})x([1-9]\d{0,3})$/) ?? [];
  return rows ? { rows: Number(rows), columns: Number(columns) } : undefined;
}

export function gridText({ rows, columns }: Grid): string {
  return `${rows}x${columns}`;
}

export function squareGrid(ranks: number): Grid {
  const columns = Math.max(1, Math.ceil(Math.sqrt(ranks)));
  return { rows: Math.max(1, Math.ceil(ranks / columns)), columns };
}

export function hasRanks(level: Level): boolean {
  return level === "rank" || level === "thread";
}

function unmetReason(address: Address, view: View, levels: Level[]): string | undefined {
  const lacksLevel =
    (address.by === "rank" || address.by === "thread") && !levels.includes(address.by);
  const lacksRank = address.rank !== undefined && !levels.some(hasRanks);
  if (!lacksLevel && !lacksRank) return undefined;
  const chosen = lacksRank ? `rank ${address.rank} alone` : `each ${address.by}`;
  return view === "per-joule"
    ? `Work per joule cannot be shown for ${chosen}: energy is known only for whole nodes.`
    : `This cannot be shown for ${chosen}: it is known only for whole ${levels.at(-1)}s.`;
}

/** Nothing if the run has no such key yet. With none named, it is the first counter or `usualKey`. */
export function select(
  address: Address,
  keys: Key[],
  usualKey: string,
  serverGrid?: Grid,
): Selection | undefined {
  const key = address.key
    ? keys.find((each) => each.key === address.key)
    : (keys.find((each) => each.group === "counter") ?? keys.find((each) => each.key === usualKey));
  if (!key) return undefined;
  const view = oneOf(key.views, address.view, "rate") ?? "value";
  const levels = key.levels.filter((level) => view !== "per-joule" || !hasRanks(level));
  const asked = parseGrid(address.grid);
  const grid = address.grid === "off" ? undefined : (asked ?? serverGrid);
  const by = oneOf(levels, address.by, grid && "thread", grid && "rank") ?? "job";
  const rank = levels.some(hasRanks) ? address.rank : undefined;
  return {
    key,
    view,
    levels,
    by,
    span: address.span === "whole" ? "whole" : "recent",
    grid: hasRanks(by) && rank === undefined ? grid : undefined,
    host: address.host,
    rank,
    page: Math.max(1, Math.floor(Number(address.page)) || 1),
    unmet: unmetReason(
      { ...address, by: address.by ?? (grid && view === "per-joule" ? "rank" : undefined) },
      view,
      levels,
    ),
  };
}

export function linesOnAPage({ grid, by }: Selection): number {
  return grid && by === "thread" ? 512 : 64;
}

export function plotQuery(selection: Selection): Query {
  const { key, view, by, span, grid, host, rank, page } = selection;
  const limit = linesOnAPage(selection);
  const points = grid ? 120 : undefined;
  const combine = isSetCounter(key) ? "mean" : undefined;
  return {
    key: key.key,
    view,
    combine,
    by,
    span,
    host,
    rank,
    offset: (page - 1) * limit,
    limit,
    points,
  };
}
