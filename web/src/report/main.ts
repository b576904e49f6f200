import { commandHeadings, commandRows } from "../charts/commands";
import { TimeAxis } from "../charts/time_axis";
import { zoomControls } from "../charts/zoom_controls";
import { el } from "../common/dom";
import { figureCards, panel, topBar, warningList } from "../common/layout";
import { SortableTable } from "../common/table";
import { startTheme } from "../common/theme";
import { countOf } from "../common/units";
import { ChartPanels } from "./chart_panels";
import type { Report, Table } from "./data";

function isProse(table: Table): boolean {
  return !table.headings.some(Boolean);
}

function tablePanel({ title, headings, rows, omittedRows }: Table): HTMLElement {
  const [, name = title, remark = ""] = title.match(/^(.*?) \((.*)\)$/) ?? [];
  const omitted = omittedRows > 0 && `${countOf(omittedRows, "row")} left out, which --all keeps`;
  const table = new SortableTable(headings, rows);
  return panel(name, [remark, omitted].filter(Boolean).join("; "), table.element);
}

/** Chooses between the charts of the job and those of a node. */
function subjectChoice(report: Report, panels: ChartPanels): HTMLElement | false {
  const label = report.nodes.length < report.nodeCount ? "Most and least energy" : "Nodes";
  const nodes = report.nodes.map(({ host, energy }) => el("option", {}, `${host} (${energy})`));
  const select = el(
    "select",
    { ariaLabel: "Node" },
    el("option", {}, `All ${countOf(report.nodeCount, "node")}`),
    el("optgroup", { label }, ...nodes),
  );
  select.onchange = () => panels.show((report.nodes[select.selectedIndex - 1] ?? report).charts);
  return nodes.length > 0 && select;
}

function show(report: Report): void {
  const axis = new TimeAxis({ from: 0, to: Math.max(report.seconds, 1e-3) });
  axis.commands = report.control;
  const commands = new SortableTable(commandHeadings, commandRows(report.control));
  const charts = el("div");
  const panels = new ChartPanels(charts, axis);
  const controls = el(
    "header",
    { className: "controls" },
    el("h2", {}, "Over time"),
    subjectChoice(report, panels),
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
      el("div", { className: "beside" }, ...report.tables.filter(isProse).map(tablePanel)),
      ...report.tables.filter((table) => !isProse(table)).map(tablePanel),
      report.control.length > 0 && panel("Commands", "", commands.element),
    ),
  );
  panels.show(report.charts);
}

show(JSON.parse(document.getElementById("data")?.textContent ?? ""));
