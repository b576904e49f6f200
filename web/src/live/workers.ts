import { button, el, moreButton } from "../common/dom";
import { panel } from "../common/layout";
import { SortableTable } from "../common/table";
import { countOf } from "../common/units";
import type { Acknowledgement, RankWorkers, Run } from "./answers";
import { ask, explain, Refusal, runRoute } from "./api";

const every = -1;
const mostNamedHosts = 8;
const noWorker = "no such worker has registered; only programs that poll can be steered";

function numberField(name: string, properties: Partial<HTMLInputElement>): HTMLInputElement {
  return el("input", { type: "number", min: "0", ariaLabel: name, ...properties });
}

/** An answer has only the workers that its command concerned. */
function merged(earlier: RankWorkers | undefined, answer: RankWorkers): RankWorkers {
  const all = [...(earlier?.workers ?? []), ...answer.workers];
  const byCore = new Map(all.map((worker) => [worker.core, worker]));
  return { ...answer, workers: [...byCore.values()].sort((a, b) => a.core - b.core) };
}

/** The controls of `jobwatt control`. States are as last acknowledged: asking is a command too. */
export class Workers {
  private readonly known = new Map<number, RankWorkers>();
  private readonly table = new SortableTable(["rank", "node", "workers"], []);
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
  /** What the run said of its workers when they were last asked. */
  private askedAt = "";
  /** Commands go one by one, so that an old answer cannot replace a newer one. */
  private queue = Promise.resolve();
  private waiting = 0;

  constructor(private readonly runId: string) {
    this.element.hidden = true;
    this.element.classList.add("crew", "now");
  }

  /** Hidden without a run. It asks again when the run shows a change, which others can cause too. */
  show(run?: Run): void {
    this.element.hidden = !run;
    if (!run || this.waiting > 0) return;
    const signs = JSON.stringify([run.start_unix_s, run.control.length, run.worker_changes]);
    if (signs === this.askedAt) return;
    this.askedAt = signs;
    this.send(`${every} n`, true);
  }

  private sendForm(verb: "n" | "s" | "w"): void {
    if (!this.rank.reportValidity() || (verb !== "n" && !this.core.reportValidity())) return;
    const [rank, core] = [this.rank, this.core].map((field) =>
      field.value ? field.valueAsNumber : every,
    );
    this.send(verb === "n" ? `${rank} n` : `${rank} ${verb} ${core}`);
  }

  /** What the user did not ask for is `quiet`: it leaves the outcome of their last command. */
  private send(command: string, quiet = false): void {
    if (!quiet) this.tell("waiting for the job…", true);
    this.waiting++;
    this.queue = this.queue.then(() => this.exchange(command, quiet)).finally(() => this.waiting--);
  }

  private async exchange(command: string, quiet: boolean): Promise<void> {
    try {
      const answer = await ask<Acknowledgement>(runRoute(this.runId, "/control"), { command });
      if (command === `${every} n` && answer.complete) this.known.clear();
      for (const each of answer.ranks)
        this.known.set(each.rank, merged(this.known.get(each.rank), each));
      const done = `acknowledged by ${countOf(answer.ranks.length, "rank")}`;
      if (!answer.complete) this.tellUnanswered(done, answer.unanswered, mostNamedHosts);
      else if (answer.ranks.length === 0) this.tell(noWorker, false);
      else if (!quiet) this.tell(done, true);
      else if (this.outcome.textContent === noWorker) this.tell("", true);
    } catch (error) {
      if (!(error instanceof Refusal)) this.askedAt = "";
      this.tell(explain(error), false);
    }
    const ranks = [...this.known.values()].sort((a, b) => a.rank - b.rank);
    this.table.setRows(ranks.map((each) => [String(each.rank), each.host, this.switches(each)]));
  }

  private tellUnanswered(done: string, hosts: string[], most: number): void {
    this.tell(`${done}; no answer in time from ${hosts.slice(0, most).join(", ")}`, false);
    if (hosts.length <= most) return;
    const nameAll = () => this.tellUnanswered(done, hosts, hosts.length);
    this.outcome.append(" ", moreButton(hosts.length - most, nameAll));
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
        button(`core ${core}: ${state}`, () => this.send(command)),
        {
          className: wakes ? "worker parked" : "worker",
          ariaLabel: `${wakes ? "Wake" : "Park"} core ${core} of rank ${rank}`,
        },
      );
    });
    return el("div", { className: "workers" }, ...switches);
  }
}
