import { el } from "../common/dom";
import { panel, topBar } from "../common/layout";
import { startTheme } from "../common/theme";
import { currentAddress, link, onAddressChange } from "./address";
import type { Grid } from "./answers";
import { ask, explain, keepToken, Refusal, takeTokenFromAddress } from "./api";
import type { Page } from "./page";
import { RunList } from "./run_list";
import { RunPage } from "./run_page";

const busyPeriodMs = 400;
const quietPeriodMs = 3000;

const problem = el("span", { className: "problem", role: "alert" });
const stage = el("div");
let shown: { run?: string; page: Page } | undefined;
/** Ends the wait for the next update. */
let hurry = () => {};

function show(element: HTMLElement): void {
  shown?.page.destroy?.();
  shown = undefined;
  stage.replaceChildren(element);
}

function askForToken(): Promise<void> {
  const field = el("input", {
    type: "password",
    ariaLabel: "Token",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
  });
  const form = el("form", { className: "options" }, field, el("button", {}, "Open"));
  const hint = el("p", {}, 'Open the address that "jobwatt serve" printed, or enter its token.');
  show(el("main", { className: "sign-in" }, panel("This server needs its token", "", hint, form)));
  field.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      keepToken(field.value.trim());
      resolve();
    };
  });
}

async function update(): Promise<boolean> {
  const address = currentAddress();
  const { run } = address;
  if (!shown || shown.run !== run) {
    const { grid } = await ask<{ grid: Grid | null }>("server");
    const page = run === undefined ? new RunList() : new RunPage(run, grid ?? undefined);
    show(page.element);
    shown = { run, page };
  }
  return shown.page.update(address);
}

/** One update at a time, so that a slow server gets fewer requests rather than more. */
async function follow(): Promise<never> {
  for (;;) {
    const began = performance.now();
    const hurried = new Promise<void>((resolve) => {
      hurry = resolve;
    });
    let period = busyPeriodMs;
    try {
      if (!(await update()) || document.hidden) period = quietPeriodMs;
      problem.textContent = "";
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) {
        problem.textContent = "";
        await askForToken();
      } else {
        console.warn(error);
        problem.textContent = `Not up to date: ${explain(error)}`;
      }
    }
    const rest = Math.max(period / 4, began + period - performance.now());
    await Promise.race([hurried, new Promise((resolve) => setTimeout(resolve, rest))]);
  }
}

takeTokenFromAddress();
onAddressChange(() => hurry());
document.addEventListener("visibilitychange", () => hurry());
const spacer = el("span", { className: "grows" });
document.body.append(topBar(link({}, "Runs"), spacer, problem, startTheme()), stage);
void follow();
