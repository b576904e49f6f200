import { el } from "../common/dom";
import { topBar } from "../common/layout";
import { startTheme } from "../common/theme";
import { currentAddress, link, onAddressChange } from "./address";
import type { Grid } from "./answers";
import { ask, explain, Refusal, takeTokenFromAddress } from "./api";
import type { Page } from "./page";
import { RunList } from "./run_list";
import { RunPage } from "./run_page";
import { signIn } from "./sign_in";
import { StaleNotice } from "./stale_notice";

const busyPeriodMs = 400;
const quietPeriodMs = 3000;
const overdueMs = 4000;

const stage = el("div");
const notice = new StaleNotice(stage);
let shown: { run?: string; page: Page } | undefined;
/** Ends the wait for the next update. */
let hurry = () => {};

function show(element: HTMLElement): void {
  shown?.page.destroy?.();
  shown = undefined;
  stage.replaceChildren(element);
  scrollTo(0, 0);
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
    const overdue = setTimeout(() => notice.show("the server does not answer"), overdueMs);
    try {
      const isBusy = await update().finally(() => clearTimeout(overdue));
      if (!isBusy || document.hidden) period = quietPeriodMs;
      notice.markUpToDate();
    } catch (error) {
      if (error instanceof Refusal && [401, 403].includes(error.status)) {
        notice.hide();
        const { element, entered } = signIn(error);
        show(element);
        element.querySelector("input")?.focus();
        await entered;
      } else {
        console.warn(error);
        notice.show(explain(error));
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
document.body.append(topBar(link({}, "Runs"), spacer, startTheme()), notice.element, stage);
void follow();
