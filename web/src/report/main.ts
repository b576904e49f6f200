import { commandHeadings, commandRows } from "../charts/commands";
import { TimeAxis } from "../charts/time_axis";
import { zoomInUrl } from "../charts/view_in_url";
import { zoomControls } from "../charts/zoom_controls";
import { el, fill, moreButton } from "../common/dom";
import { advicePanel, figureCards, panel, topBar, warningList } from "../common/layout";
import { type Cell, SortableTable } from "../common/table";
import { startTheme } from "../common/theme";
import { countOf } from "../common/units";
import { UrlState } from "../common/url_state";
import { ChartPanels } from "./chart_panels";
import type { Report, Table } from "./data";
import { FlameGraph } from "./flame_graph";

function isProse(table: Table): boolean {
  return !table.headings.some(Boolean);
}

/** Where the text says "and 4 more", those words open the rest. */
function openable(text: string, inFull?: string): Cell {
  if (inFull === undefined) return text;
  const [, before, count, after] = text.match(/^(.*)and (\d+) more(.*)$/s) ?? [];
  const cell = el("span");
  fill(
    cell,
    before,
    moreButton(Number(count), () => fill(cell, inFull)),
    after,
  );
  return cell;
}

function tablePanel(
  { title, headings, rows, omittedRows }: Table,
  inFull: Map<string, string>,
): HTMLElement {
  const [, name = title, remark = ""] = title.match(/^(.*?) \((.*)\)$/) ?? [];
  const omitted = omittedRows > 0 && `${countOf(omittedRows, "row")} left out, which --all keeps`;
  const table = new SortableTable(
    headings,
    rows.map((row) => row.map((text) => openable(text, inFull.get(text)))),
  );
  return panel(name, [remark, omitted].filter(Boolean).join("; "), table.element);
}

/** Chooses between the charts of the job and those of a node. */
function subjectChoice(report: Report): HTMLSelectElement {
  const label = report.nodes.length < report.nodeCount ? "Most and least energy" : "Nodes";
  const nodes = report.nodes.map(({ host, energy }) =>
    el("option", { value: host }, `${host} (${energy})`),
  );
  return el(
    "select",
    { ariaLabel: "Node", hidden: nodes.length === 0 },
    el("option", { value: "" }, `All ${countOf(report.nodeCount, "node")}`),
    el("optgroup", { label }, ...nodes),
  );
}

function show(report: Report): void {
  const axis = new TimeAxis({ from: 0, to: Math.max(report.seconds, 1e-3) });
  axis.commands = report.control;
  const commands = new SortableTable(commandHeadings, commandRows(report.control));
  const charts = el("div");
  const url = new UrlState("hash");
  const panels = new ChartPanels(charts, axis, url);
  const subject = subjectChoice(report);
  const inFull = new Map(report.inFull);
  const toPanel = (table: Table) => tablePanel(table, inFull);
  const controls = el(
    "header",
    { className: "controls" },
    el("h2", {}, "Over time"),
    subject,
    zoomControls(axis),
  );
  document.body.append(
    topBar(el("span", { className: "note grows" }, "energy report"), startTheme()),
    el(
      "main",
      {},
      el("h1", {}, report.headline),
      el("p", { className: "note" }, [report.id, report.started].filter(Boolean).join(" · ")),
      figureCards(report.figures),
      warningList(report.warnings),
      el("section", { className: "panel" }, controls, charts),
      report.flames && new FlameGraph(report.flames).element,
      el("div", { className: "beside" }, ...report.tables.filter(isProse).map(toPanel)),
      ...report.tables.filter((table) => !isProse(table)).map(toPanel),
      report.control.length > 0 && panel("Commands", "", commands.element),
      advicePanel(report.advice),
    ),
  );
  const applyZoom = zoomInUrl(axis, url);
  const applyUrl = () => {
    const node = report.nodes.find(({ host }) => host === url.parameters.get("node"));
    subject.value = node?.host ?? "";
    applyZoom();
    panels.show((node ?? report).charts);
  };
  subject.onchange = () => {
    url.set("node", subject.value ? [subject.value] : []);
    applyUrl();
  };
  addEventListener("hashchange", applyUrl);
  applyUrl();
}

show(JSON.parse(document.getElementById("data")?.textContent ?? ""));
