import { el } from "./dom";

/** A headline figure, which never goes without the note that says what it rests on. */
export interface Figure {
  label: string;
  value: string;
  note: string;
  /** It is about this moment, and so is only shown while the page is up to date. */
  isCurrent?: boolean;
}

/** The first of a kind of warning, and the others like it. */
export interface WarningGroup {
  text: string;
  more: string[];
}

export function figureCards(figures: Figure[]): HTMLElement {
  const card = ({ label, value, note, isCurrent }: Figure) =>
    el(
      "div",
      { className: isCurrent ? "card now" : "card" },
      el("dt", {}, label),
      el("dd", { className: value.length > 10 ? "value long" : "value" }, value),
      el("dd", { className: "note" }, note),
    );
  return el("dl", { className: "figures" }, ...figures.map(card));
}

function warningItem({ text, more }: WarningGroup): HTMLElement {
  const others = el("ul", {}, ...more.map((line) => el("li", {}, line)));
  const summary = el("summary", {}, `and ${more.length} more like it`);
  return el("li", {}, text, more.length > 0 && el("details", {}, summary, others));
}

export function warningList(groups: WarningGroup[]): HTMLElement | false {
  const items = groups.map(warningItem);
  return items.length > 0 && el("ul", { className: "warnings", ariaLabel: "Warnings" }, ...items);
}

export function panel(title: string, note: string, ...content: (Node | false)[]): HTMLElement {
  const heading = el("header", {}, el("h2", {}, title), el("span", { className: "note" }, note));
  return el("section", { className: "panel", ariaLabel: title }, heading, ...content);
}

export interface Finding {
  message: string;
}

export function advicePanel(findings: Finding[]): HTMLElement | false {
  const items = findings.map(({ message }) => el("li", {}, message));
  const note = "the most joules at stake first; findings may overlap";
  return items.length > 0 && panel("Advice", note, el("ol", { className: "advice" }, ...items));
}

export function topBar(...content: (Node | string)[]): HTMLElement {
  return el("nav", { className: "top" }, el("span", { className: "brand" }, "jobwatt"), ...content);
}
