import { button, el } from "../common/dom";
import { panel } from "../common/layout";
import { SortableTable } from "../common/table";
import { countOf } from "../common/units";
import type { Acknowledgement, RankWorkers } from "./answers";
import { ask, explain, runRoute } from "./api";

const every = -1;

function numberField(name: string, properties: Partial<HTMLInputElement>): HTMLInputElement {
  return el("input", { type: "number", min: "0", ariaLabel: name, ...properties });
}

/** The controls of `jobwatt control`. States are as last acknowledged: asking is a command too. */
export class Workers {
  private readonly known = new Map<number, RankWorkers>();
  private readonly table = new SortableTable([">rank", "node", "workers, by core"], []);
  private readonly rank = numberField("Rank", { placeholder: "all" });
  private readonly core = numberField("Core", { placeholder: "all" });
  private readonly outcome = el("span", { className: "note", role: "status" });
  readonly element = panel(
    "Workers",
    "click a worker to park or wake it",
    el(
      "div",
      { className: "options" },
      el("label", { className: "note" }, "Rank ", this.rank),
      el("label", { className: "note" }, "Core ", this.core),
      el(
        "div",
        { className: "choice" },
        button("Park", () => this.sendForm("s")),
        button("Wake", () => this.sendForm("w")),
        button("Ask for states", () => this.sendForm("n")),
      ),
      this.outcome,
    ),
    this.table.element,
  );
  private hasAsked = false;

  constructor(private readonly runId: string) {
    this.element.hidden = true;
  }

  /** Asks for the states when it is first shown. */
  setShown(shown: boolean): void {
    this.element.hidden = !shown;
    if (!shown || this.hasAsked) return;
    this.hasAsked = true;
    void this.send(`${every} n`);
  }

  private sendForm(verb: "n" | "s" | "w"): void {
    if (!this.rank.reportValidity() || (verb !== "n" && !this.core.reportValidity())) return;
    const [rank, core] = [this.rank, this.core].map((field) =>
      field.value ? field.valueAsNumber : every,
    );
    void this.send(verb === "n" ? `${rank} n` : `${rank} ${verb} ${core}`);
  }

  private async send(command: string): Promise<void> {
    this.tell("waiting for the job…", true);
    try {
      const answer = await ask<Acknowledgement>(runRoute(this.runId, "/control"), { command });
      for (const rank of answer.ranks) this.known.set(rank.rank, rank);
      const silent = answer.unanswered.slice(0, 8).join(", ");
      const more = answer.unanswered.length > 8 ? ` and ${answer.unanswered.length - 8} more` : "";
      const done = `acknowledged by ${countOf(answer.ranks.length, "rank")}`;
      const late = silent ? `no answer in time from ${silent}${more}` : "the time ran out";
      this.tell(answer.complete ? done : `${done}; ${late}`, answer.complete);
    } catch (error) {
      this.tell(explain(error), false);
    }
    const ranks = [...this.known.values()].sort((a, b) => a.rank - b.rank);
    this.table.setRows(ranks.map((each) => [String(each.rank), each.host, this.switches(each)]));
  }

  private tell(text: string, isGood: boolean): void {
    this.outcome.textContent = text;
    this.outcome.className = isGood ? "note" : "problem";
  }

  private switches({ rank, workers }: RankWorkers): HTMLElement {
    const switches = workers.map(({ core, state }) => {
      const wakes = state.startsWith("park");
      const command = `${rank} ${wakes ? "w" : "s"} ${core}`;
      return Object.assign(
        button(`${core} ${state}`, () => void this.send(command)),
        {
          className: wakes ? "worker parked" : "worker",
          ariaLabel: `${wakes ? "Wake" : "Park"} core ${core} of rank ${rank}`,
        },
      );
    });
    return el("div", { className: "workers" }, ...switches, !switches.length && "none registered");
  }
}
