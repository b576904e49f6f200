import { commandHeadings, commandRows } from "../charts/commands";
import { el } from "../common/dom";
import { panel } from "../common/layout";
import { type Cell, SortableTable } from "../common/table";
import { formatDuration, formatQuantity } from "../common/units";
import { changed, link } from "./address";
import type { Run, RunNode } from "./answers";
import { energyNote, joulesPhrase, marked, stateBadge } from "./phrases";

/** It is hidden while it has no rows. */
class TablePanel {
  private readonly table: SortableTable;
  readonly element: HTMLElement;

  constructor(title: string, note: string, headings: string[]) {
    this.table = new SortableTable(headings, []);
    this.element = panel(title, note, this.table.element);
    this.element.hidden = true;
  }

  show(rows: Cell[][]): void {
    this.element.hidden = rows.length === 0;
    this.table.setRows(rows);
  }
}

function nodeRow({ host, state, silent_s, ranks, watts, energy }: RunNode): Cell[] {
  const silence = state === "silent" ? `silent for ${formatDuration(silent_s ?? 0)}` : undefined;
  return [
    link(changed({ host, rank: undefined }), host),
    stateBadge(state, silence),
    String(ranks.length),
    marked(watts, "W", energy),
    joulesPhrase(energy),
    energyNote(energy),
  ];
}

/** A run's figures so far. A name is a link to its plot. */
export class RunTables {
  private readonly nodes = new TablePanel("Nodes", "", [
    "node",
    "state",
    ">ranks",
    ">power now",
    ">energy",
    "basis",
  ]);
  private readonly counters = new TablePanel("Counters", "", [
    "counter",
    ">value",
    ">per second now",
    ">per joule so far",
  ]);
  private readonly regions = new TablePanel("Regions", "time is summed over threads", [
    "region",
    ">threads now",
    ">calls",
    ">own time",
    ">own energy",
    "basis",
  ]);
  private readonly devices = new TablePanel("Devices", "summed over nodes", [
    "device",
    "source",
    ">power now",
    ">energy",
    "basis",
    "in the total",
  ]);
  private readonly commands = new TablePanel("Commands", "the latest first", commandHeadings);
  readonly element = el(
    "div",
    {},
    ...[this.nodes, this.counters, this.regions, this.devices, this.commands].map(
      (table) => table.element,
    ),
  );

  show(run: Run, nodes: RunNode[]): void {
    const toPlot = ({ key, name }: { key: string; name: string }) => link(changed({ key }), name);
    this.nodes.show(nodes.map(nodeRow));
    this.commands.show(commandRows(run.control).reverse());
    this.counters.show(
      run.counters.map((counter) => [
        toPlot(counter),
        formatQuantity(counter.value, ""),
        formatQuantity(counter.per_second, ""),
        marked(counter.per_joule, "", run.energy),
      ]),
    );
    this.regions.show(
      run.regions.map((region) => [
        toPlot(region),
        formatQuantity(region.threads, ""),
        String(region.calls),
        formatDuration(region.duration_s),
        joulesPhrase(region.energy),
        energyNote(region.energy),
      ]),
    );
    this.devices.show(
      run.devices.map((device) => [
        toPlot(device),
        device.source,
        marked(device.watts, "W", device.energy),
        joulesPhrase(device.energy),
        energyNote(device.energy),
        device.counted ? "counted" : "",
      ]),
    );
  }
}
