import type { Point } from "./data";

export type Preference = "lower" | "higher";

/**
 * The Pareto front: the points that no other beats both in energy and on the axis, from the best on
 * the axis to the worst. An axis of texts has no better end, so there it is the least energy.
 */
export function bestTradeOffs(points: Point[], axis: number, preference: Preference): Point[] {
  const sign = preference === "lower" ? 1 : -1;
  const rank = ({ values }: Point) => {
    const value = values[axis];
    return typeof value === "number" ? sign * value : 0;
  };
  const joules = (point: Point) => point.joules ?? Number.POSITIVE_INFINITY;
  const candidates = points
    .filter((point) => point.isComparable && point.joules !== null && point.values[axis] !== null)
    .sort((a, b) => rank(a) - rank(b) || joules(a) - joules(b));
  const front: Point[] = [];
  for (const point of candidates) {
    const last = front.at(-1);
    if (!last || joules(point) < joules(last)) front.push(point);
  }
  return front;
}
