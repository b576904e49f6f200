import { el } from "../common/dom";
import type { RunEntry, State } from "./answers";

type Subject = { state: State; text: { state: string } } & Partial<
  Pick<RunEntry, "exit_code" | "signal">
>;

/** Of a run or a node. */
export function stateBadge({ state, text, exit_code, signal }: Subject): HTMLElement {
  const hasFailed = state === "finished" && Boolean(exit_code || signal);
  return el("span", { className: `badge ${hasFailed ? "failed" : state}` }, text.state);
}
