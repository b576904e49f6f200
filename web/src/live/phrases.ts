import { el } from "../common/dom";
import { formatDuration, formatQuantity } from "../common/units";
import type { Energy, State } from "./answers";

/** A figure that follows from `energy`, with "~" before it if any of that is estimated. */
export function marked(value: number | null, unit: string, energy: Energy): string {
  const isEstimate = value !== null && ["estimated", "mixed"].includes(energy.basis);
  return (isEstimate ? "~" : "") + formatQuantity(value, unit);
}

export function joulesPhrase(energy: Energy): string {
  return marked(energy.joules, "J", energy);
}

/** "measured, cpu + dram" */
export function basisPhrase({ basis, covers, missing_s }: Energy): string {
  const only = covers.length === 1 ? " only" : "";
  const coverage = covers[0] === "node" ? "whole node" : covers.join(" + ") + only;
  const missing = missing_s >= 0.001 && `${formatDuration(missing_s)} missing`;
  return [basis === "mixed" ? "partly estimated" : basis, coverage, missing]
    .filter(Boolean)
    .join(", ");
}

export function stateBadge(state: State, text: string = state): HTMLElement {
  return el("span", { className: `badge ${state}` }, text);
}

export function startPhrase(startedAt: string | null): string {
  return startedAt?.replace("T", " ").replace("Z", " UTC") ?? "";
}
