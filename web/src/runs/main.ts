import { el } from "../common/dom";
import { panel, topBar, warningList } from "../common/layout";
import { SortableTable } from "../common/table";
import { startTheme } from "../common/theme";
import { UrlState } from "../common/url_state";
import type { Runs } from "./data";
import { ScatterPlot } from "./scatter_plot";
import { bestTradeOffs } from "./trade_offs";

/** Its choice is kept in the URL under `key`. Each option is a value and a label. */
function choiceInUrl(url: UrlState, key: string, options: [string, string][], changed: () => void) {
  const select = el(
    "select",
    {},
    ...options.map(([value, label]) => el("option", { value }, label)),
  );
  const wanted = url.parameters.get(key);
  select.selectedIndex = Math.max(
    0,
    options.findIndex(([value]) => value === wanted),
  );
  select.onchange = () => {
    url.set(key, [select.value]);
    changed();
  };
  return select;
}

function show(runs: Runs): void {
  const url = new UrlState("hash");
  const plot = new ScatterPlot(runs.axes, runs.points);
  const table = new SortableTable(["trade-off", ...runs.table.headings], [], 100);
  const names = runs.axes.map(({ name }): [string, string] => [name, name]);
  const update = () => {
    const axis = against.selectedIndex;
    preference.disabled = !runs.axes[axis]?.isNumeric;
    const best = bestTradeOffs(
      runs.points,
      axis,
      preference.value === "higher" ? "higher" : "lower",
    );
    plot.show({ axis, colouring: colouring.selectedIndex || undefined, best });
    const marked = new Set(best);
    table.setRows(
      runs.points.map((point, row) => [
        marked.has(point) ? "best" : "",
        ...(runs.table.rows[row] ?? []),
      ]),
    );
  };
  const against = choiceInUrl(url, "against", names, update);
  const preference = choiceInUrl(
    url,
    "better",
    [
      ["lower", "lower is better"],
      ["higher", "higher is better"],
    ],
    update,
  );
  const colouring = choiceInUrl(url, "colour", [["", "nothing"], ...names.slice(1)], update);
  preference.ariaLabel = "Which end is better";
  const controls = el(
    "div",
    { className: "scatter-controls" },
    el("label", {}, "Against ", against),
    preference,
    el("label", {}, "Colour by ", colouring),
  );
  const bases = runs.bases.join("; ");
  const mixed = {
    text: `These runs differ in their meters (${bases}), so compare them with care.`,
    more: [],
  };
  document.body.append(
    topBar(el("span", { className: "note grows" }, "table of runs"), startTheme()),
    el(
      "main",
      {},
      el("h1", {}, runs.headline),
      el("p", { className: "note" }, bases),
      warningList(runs.bases.length > 1 ? [mixed] : []),
      panel(
        "Energy",
        "the job's share of one round; ringed points are the best trade-offs, which no other beats on both axes",
        controls,
        plot.element,
      ),
      panel("Runs", runs.note, el("div", { className: "run-table" }, table.element)),
    ),
  );
  addEventListener("resize", update);
  update();
}

show(JSON.parse(document.getElementById("data")?.textContent ?? ""));
