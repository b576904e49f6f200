import { button, choice, el, refill } from "../common/dom";
import { type Address, changed, go } from "./address";
import type { Grid, Level, View } from "./answers";
import { gridText, hasRanks, linesOnAPage, type Selection } from "./selection";

const viewLabels: Record<View, string> = { value: "Value", rate: "Rate", "per-joule": "Per joule" };
const levelLabels: Record<Level, string> = {
  job: "Job",
  node: "Nodes",
  rank: "Ranks",
  thread: "Threads",
};

function change(changes: Address): void {
  go(changed(changes));
}

function labelsOf<Value extends string>(values: Value[], labels: Record<Value, string>) {
  const entries = values.map((value) => [value, labels[value] ?? value]);
  return Object.fromEntries(entries) as Partial<Record<Value, string>>;
}

function gridOptions({ grid }: Selection, usual: Grid): HTMLElement[] {
  const layout = choice(
    "Layout",
    { one: "One chart", grid: "Grid" },
    grid ? "grid" : "one",
    (value) => change({ grid: value === "grid" ? gridText(usual) : "off" }),
  );
  layout.title = `A chart for each rank, ${gridText(grid ?? usual)}`;
  if (!grid) return [layout];
  const shape = el("input", {
    defaultValue: gridText(grid),
    pattern: "[1-9]\\d{0,3}x[1-9]\\d{0,3}",
    title: "Rows and columns, such as 2x4",
    ariaLabel: "Rows and columns",
    required: true,
    onchange: () => shape.reportValidity() && change({ grid: shape.value }),
  });
  return [layout, shape];
}

function pageOptions(selection: Selection, lineCount: number): HTMLElement[] {
  const { page } = selection;
  const pages = Math.ceil(lineCount / linesOnAPage(selection));
  if (pages <= 1 && page === 1) return [];
  const turn = (label: string, to: number) =>
    Object.assign(
      button(label, () => change({ page: String(to) })),
      { disabled: to < 1 || to > pages },
    );
  return [
    el("span", { className: "note" }, `page ${page} of ${pages}`),
    el(
      "div",
      { className: "choice" },
      turn("Previous", Math.min(page - 1, pages)),
      turn("Next", page + 1),
    ),
  ];
}

/** The buttons above the plot. Each only changes the address. */
export function showPlotOptions(
  place: HTMLElement,
  selection: Selection,
  usualGrid: Grid,
  lineCount: number,
): void {
  const { key, view, levels, by, span, host, rank } = selection;
  const spans = { recent: "Recent", whole: "Whole run" };
  refill(
    place,
    key.views.length > 1 &&
      choice("View", labelsOf(key.views, viewLabels), view, (to) => change({ view: to })),
    choice("A line for", labelsOf(levels, levelLabels), by, (to) => change({ by: to })),
    choice("Span", spans, span, (to) => change({ span: to, zoom: undefined })),
    ...(hasRanks(by) && rank === undefined ? gridOptions(selection, usualGrid) : []),
    host !== undefined && button(`only ${host} ×`, () => change({ host: undefined })),
    rank !== undefined && button(`only rank ${rank} ×`, () => change({ rank: undefined })),
    ...pageOptions(selection, lineCount),
    selection.unmet && el("p", { className: "unmet", role: "status" }, selection.unmet),
  );
}
