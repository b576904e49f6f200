import { formatTick } from "../common/units";

type Value = number | string;

export interface Scale {
  /** From 0 to 1. */
  place(value: Value): number;
  ticks: { value: Value; label: string }[];
}

export const naturally = new Intl.Collator("en", { numeric: true });

function linearTicks(least: number, most: number, count: number): number[] {
  const rough = (most - least) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(least / step);
  const length = Math.floor(most / step) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

/** It is logarithmic if the values span more than a factor of 50, as a sweep's often do. */
export function numberScale(values: number[], unit: string, tickCount: number): Scale {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const isLog = least > 0 && most > 50 * least;
  const project = (value: number) => (isLog ? Math.log10(Math.max(value, least / 10)) : value);
  const padding =
    Math.max(0.06 * (project(most) - project(least)), 0.01 * Math.abs(project(most))) || 1;
  const [from, to] = [project(least) - padding, project(most) + padding];
  const ticks = linearTicks(from, to, isLog ? Math.min(tickCount, to - from) : tickCount);
  return {
    place: (value) => (project(Number(value)) - from) / (to - from),
    ticks: ticks
      .map((tick) => (isLog ? 10 ** tick : tick))
      .map((value) => ({ value, label: formatTick(value, unit) })),
  };
}

export function textScale(values: string[], tickCount: number): Scale {
  const names = [...new Set(values)].sort(naturally.compare);
  const places = new Map(names.map((name, index) => [name, (index + 0.5) / names.length]));
  const every = Math.ceil(names.length / tickCount);
  return {
    place: (value) => places.get(String(value)) ?? 0,
    ticks: names
      .filter((_, index) => index % every === 0)
      .map((name) => ({ value: name, label: name.length > 16 ? `${name.slice(0, 15)}…` : name })),
  };
}
