import { commandHeadings, commandRows } from "../charts/commands";
import { el } from "../common/dom";
import { panel } from "../common/layout";
import { type Cell, SortableTable } from "../common/table";
import { changed, link } from "./address";
import type { Run, RunNode } from "./answers";
import { stateBadge } from "./state_badge";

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

function nodeRow(node: RunNode): Cell[] {
  const { host, ranks, text } = node;
  return [
    link(changed({ host, rank: undefined }), host),
    stateBadge(node),
    String(ranks.length),
    text.share_watts,
    text.share,
    text.energy,
    text.basis,
  ];
}

/** A run's figures so far. A name is a link to its plot. */
export class RunTables {
  private readonly nodes = new TablePanel("Nodes", "", [
    "node",
    "state",
    ">ranks",
    ">job's power now",
    ">job's share",
    ">with others",
    "basis",
  ]);
  private readonly counters = new TablePanel(
    "Counters",
    "the total, or the value that was set last",
    ["counter", ">value", ">per second now", ">per joule so far"],
  );
  private readonly regions = new TablePanel(
    "Regions",
    "of the job's share; time is summed over threads",
    ["region", ">threads now", ">calls", ">own time", ">own energy", "basis"],
  );
  private readonly devices = new TablePanel(
    "Devices",
    "what the hardware drew, summed over nodes",
    ["device", "source", ">power now", ">energy", "basis", "in the total"],
  );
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
        counter.text.value,
        counter.text.per_second,
        counter.text.per_joule,
      ]),
    );
    this.regions.show(
      run.regions.map((region) => [
        toPlot(region),
        region.text.threads,
        String(region.calls),
        region.text.time,
        region.text.share,
        region.text.basis,
      ]),
    );
    this.devices.show(
      run.devices.map((device) => [
        toPlot(device),
        device.source,
        device.text.watts,
        device.text.energy,
        device.text.basis,
        device.counted ? "counted" : "",
      ]),
    );
  }
}
