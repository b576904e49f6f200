import { el } from "./dom";

/** A headline figure, which never goes without the note that says what it rests on. */
export interface Figure {
  label: string;
  value: string;
  note: string;
}

export function figureCards(figures: Figure[]): HTMLElement {
  const card = ({ label, value, note }: Figure) =>
    el(
      "div",
      { className: "card" },
      el("dt", {}, label),
      el("dd", { className: value.length > 10 ? "value long" : "value" }, value),
      el("dd", { className: "note" }, note),
    );
  return el("dl", { className: "figures" }, ...figures.map(card));
}

export function warningList(lines: string[]): HTMLElement | false {
  const items = lines.map((line) => el("li", {}, line));
  return lines.length > 0 && el("ul", { className: "warnings", ariaLabel: "Warnings" }, ...items);
}

export function panel(title: string, note: string, ...content: (Node | false)[]): HTMLElement {
  const heading = el("header", {}, el("h2", {}, title), el("span", { className: "note" }, note));
  return el("section", { className: "panel", ariaLabel: title }, heading, ...content);
}

export function topBar(...content: (Node | string)[]): HTMLElement {
  return el("nav", { className: "top" }, el("span", { className: "brand" }, "jobwatt"), ...content);
}
