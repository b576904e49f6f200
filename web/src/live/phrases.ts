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

/** "measured, cpu + dram": what a power or a rate that follows from the energy rests on. */
export function basisPhrase({ basis, covers }: Energy, range = ""): string {
  const only = covers.length === 1 ? " only" : "";
  const coverage = covers[0] === "node" ? "whole node" : covers.join(" + ") + only;
  return [(basis === "mixed" ? "partly estimated" : basis) + range, coverage]
    .filter(Boolean)
    .join(", ");
}

/** The same for the joules themselves, with their range and the time that they lack. */
export function energyNote(energy: Energy): string {
  const [low, high] = [energy.low_joules, energy.high_joules].map((end) =>
    formatQuantity(end, "J"),
  );
  const basis = basisPhrase(energy, low === high ? "" : ` (range ${low} to ${high})`);
  return energy.missing_s >= 0.001
    ? `${basis}, ${formatDuration(energy.missing_s)} missing`
    : basis;
}

export function stateBadge(state: State, text: string = state): HTMLElement {
  return el("span", { className: `badge ${state}` }, text);
}

export function startPhrase(startedAt: string | null): string {
  return startedAt?.replace("T", " ").replace("Z", " UTC") ?? "";
}
