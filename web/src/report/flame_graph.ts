import { button, el, fill } from "../common/dom";
import { panel } from "../common/layout";
import { hue } from "../common/theme";
import { formatQuantity } from "../common/units";
import type { FlameGraphData, Flames } from "./data";

interface Frame {
  name: string;
  library: string;
  /** Of the graph's total, with all that it calls. */
  part: number;
  parent?: Frame;
  children: Frame[];
}

/** A frame that would be narrower than this part of the graph is not drawn until it is zoomed to. */
const narrowestPart = 0.002;
const rowPixels = 20;

function treeOf({ label, frames }: FlameGraphData, functions: Flames["functions"]): Frame {
  const root: Frame = { name: label, library: "", part: 1, children: [] };
  const all = [root];
  for (let place = 0; place < frames.length; place += 3) {
    const [parent = 0, number = 0, millionths = 0] = frames.slice(place, place + 3);
    const [name, library] = functions[number] ?? ["", ""];
    const frame = { name, library, part: millionths / 1e6, parent: all[parent], children: [] };
    frame.parent?.children.push(frame);
    all.push(frame);
  }
  for (const frame of all) frame.children.sort((one, other) => other.part - one.part);
  return root;
}

function percent(part: number): string {
  return `${(100 * part).toFixed(1)}%`;
}

/** Call stacks from the top down, each frame as wide as its energy. */
export class FlameGraph {
  readonly element: HTMLElement;
  private readonly graph = el("div", {
    className: "flames",
    role: "tree",
    ariaLabel: "Call stacks",
  });
  private readonly details = el("p", { className: "note", ariaLive: "polite" });
  private readonly found = el("span", { className: "note", role: "status" });
  private readonly search = el("input", {
    type: "search",
    ariaLabel: "Search functions",
    placeholder: "Search",
  });
  private readonly hues = new Map<string, number>();
  private drawn = new Map<Frame, HTMLElement>();
  private total = 0;
  private root: Frame = { name: "", library: "", part: 1, children: [] };
  private zoomed = this.root;

  constructor(private readonly flames: Flames) {
    const subject = el(
      "select",
      { ariaLabel: "Stacks of", hidden: flames.graphs.length < 2 },
      ...flames.graphs.map(({ label }) => el("option", {}, label)),
    );
    subject.onchange = () => this.choose(subject.selectedIndex);
    this.search.oninput = () => this.markMatches();
    const reset = button("Show all stacks", () => this.zoom(this.root));
    const controls = el(
      "div",
      { className: "flame-controls" },
      subject,
      this.search,
      this.found,
      reset,
    );
    const note = `${flames.basis}; click or Enter zooms, arrow keys move, Escape shows all`;
    this.element = panel("Flame graph", note, controls, this.graph, this.details);
    this.choose(0);
  }

  private choose(index: number): void {
    const data = this.flames.graphs[index];
    if (!data) return;
    this.total = data.total;
    this.root = treeOf(data, this.flames.functions);
    this.zoom(this.root);
  }

  private amount(part: number): string {
    const mark = ["estimated", "mixed"].includes(this.flames.basis) ? "~" : "";
    return `${mark}${formatQuantity(part * this.total, this.flames.unit)} (${percent(part)})`;
  }

  private describe({ name, library, part }: Frame): string {
    return `${name}${library && library !== name ? ` in ${library}` : ""}: ${this.amount(part)}`;
  }

  private zoom(frame: Frame): void {
    const hadFocus = this.graph.contains(document.activeElement);
    this.zoomed = frame;
    this.drawn = new Map();
    const callers: Frame[] = [];
    for (let caller = frame.parent; caller; caller = caller.parent) callers.unshift(caller);
    for (const [depth, caller] of callers.entries()) this.draw(caller, depth, 0, 1);
    const rows = this.drawBelow(frame, callers.length, 0);
    this.graph.style.height = `${rows * rowPixels}px`;
    fill(this.graph, ...this.drawn.values());
    this.markMatches();
    this.select(frame, hadFocus);
  }

  /** Returns the number of rows that the graph needs for it. */
  private drawBelow(frame: Frame, depth: number, left: number): number {
    this.draw(frame, depth, left, frame.part / this.zoomed.part);
    let rows = depth + 1;
    let next = left;
    for (const child of frame.children) {
      const width = child.part / this.zoomed.part;
      if (width >= narrowestPart) rows = Math.max(rows, this.drawBelow(child, depth + 1, next));
      next += width;
    }
    return rows;
  }

  private draw(frame: Frame, depth: number, left: number, width: number): void {
    const title = this.describe(frame);
    const box = el(
      "div",
      { role: "treeitem", ariaLevel: String(depth + 1), ariaLabel: title, title, tabIndex: -1 },
      frame.name,
    );
    if (!this.hues.has(frame.library)) this.hues.set(frame.library, this.hues.size - 1);
    const colour = frame.library ? hue(this.hues.get(frame.library) ?? 0) : "muted";
    box.style.setProperty("--library", `var(--${colour})`);
    Object.assign(box.style, {
      top: `${depth * rowPixels}px`,
      left: `${100 * left}%`,
      width: `${100 * width}%`,
    });
    box.onclick = () => this.zoom(frame);
    box.onmouseenter = () => fill(this.details, title);
    box.onkeydown = (event) => this.handleKey(event, frame);
    this.drawn.set(frame, box);
  }

  /** Only one frame is a stop of the Tab key. */
  private select(frame: Frame, withFocus: boolean): void {
    for (const [each, box] of this.drawn) box.tabIndex = each === frame ? 0 : -1;
    if (withFocus) this.drawn.get(frame)?.focus();
    fill(this.details, this.describe(frame));
  }

  private handleKey(event: KeyboardEvent, frame: Frame): void {
    const siblings = frame.parent?.children ?? [];
    const place = siblings.indexOf(frame);
    const neighbours: Record<string, Frame | undefined> = {
      ArrowUp: frame.parent,
      ArrowDown: frame.children[0],
      ArrowLeft: siblings[place - 1],
      ArrowRight: siblings[place + 1],
    };
    const target = neighbours[event.key];
    if (event.key === "Enter" || event.key === " ") this.zoom(frame);
    else if (event.key === "Escape") this.zoom(this.root);
    else if (!(event.key in neighbours)) return;
    else if (target && this.drawn.has(target)) this.select(target, true);
    event.preventDefault();
  }

  private markMatches(): void {
    const wanted = this.search.value.trim().toLowerCase();
    const matches = ({ name, library, parent }: Frame) =>
      Boolean(wanted && parent) && `${name} ${library}`.toLowerCase().includes(wanted);
    // A match inside another counts once.
    const partOf = (frame: Frame): number =>
      matches(frame) ? frame.part : frame.children.reduce((sum, child) => sum + partOf(child), 0);
    for (const [frame, box] of this.drawn) box.classList.toggle("match", matches(frame));
    fill(this.found, wanted && `Matches: ${this.amount(partOf(this.root))}`);
  }
}
