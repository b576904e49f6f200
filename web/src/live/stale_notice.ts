import { el } from "../common/dom";

/** Stays in view while the page is out of date, and withdraws what the page says of this moment. */
export class StaleNotice {
  readonly element = el("p", { className: "stale-notice", role: "alert", hidden: true });
  private lastUpdate?: Date;

  constructor(private readonly content: HTMLElement) {}

  show(reason: string): void {
    const since = this.lastUpdate ? ` since ${this.lastUpdate.toLocaleTimeString()}` : "";
    const text = `Not up to date${since}: ${reason}`;
    // A screen reader announces each assignment.
    if (this.element.textContent !== text) this.element.textContent = text;
    this.element.hidden = false;
    this.content.classList.add("stale");
    // The next update puts these back.
    for (const card of this.content.querySelectorAll(".card.now")) card.remove();
    for (const badge of this.content.querySelectorAll(".badge.running, .badge.silent")) {
      Object.assign(badge, { className: "badge", textContent: "unknown" });
    }
  }

  hide(): void {
    this.element.hidden = true;
    this.element.textContent = "";
    this.content.classList.remove("stale");
  }

  markUpToDate(): void {
    this.lastUpdate = new Date();
    this.hide();
  }
}
