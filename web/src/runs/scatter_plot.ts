import { el, fill } from "../common/dom";
import { hue } from "../common/theme";
import { formatDuration } from "../common/units";
import type { Axis, Point } from "./data";
import { naturally, numberScale, type Scale, textScale } from "./scales";

const height = 400;
const inset = { left: 64, right: 16, top: 12, bottom: 44 };
const mostColours = 10;

function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) element.append(child);
  return element;
}

function describe(point: Point, axis: Axis, value: unknown, isBest: boolean): string {
  const shown = typeof value === "number" ? Number(value.toPrecision(6)) : value;
  const place =
    axis.unit === "s" ? `in ${formatDuration(Number(value))}` : `at ${axis.name} ${shown}`;
  const remark = point.isComparable ? "" : "; it did not succeed, or lacks energy";
  return `${point.label}: ${point.energy} ${place}${isBest ? "; a best trade-off" : remark}`;
}

export interface View {
  axis: number;
  /** The axis whose values give the colours. */
  colouring?: number;
  best: Point[];
}

export class ScatterPlot {
  private readonly picture = svg("svg", { class: "scatter", height, role: "group" });
  private readonly readout = el("p", { className: "note", ariaLive: "polite" });
  private readonly legend = el("p", { className: "scatter-legend" });
  readonly element = el("div", {}, this.picture, this.readout, this.legend);

  constructor(
    private readonly axes: Axis[],
    private readonly points: Point[],
  ) {}

  show(view: View): void {
    const axis = this.axes[view.axis];
    const shown = this.points.filter(
      ({ joules, values }) => joules !== null && values[view.axis] !== null,
    );
    this.picture.replaceChildren();
    fill(this.readout, shown.length === 0 && "No run has both figures.");
    if (!axis || shown.length === 0) return;
    const width = this.element.clientWidth;
    const values = shown.map((point) => point.values[view.axis]);
    const tickCount = Math.max(2, Math.floor(width / 130));
    const across = axis.isNumeric
      ? numberScale(values.map(Number), axis.unit, tickCount)
      : textScale(values.map(String), tickCount);
    const up = numberScale(
      shown.map(({ joules }) => Number(joules)),
      "J",
      7,
    );
    const x = (value: number | string) =>
      inset.left + across.place(value) * (width - inset.left - inset.right);
    const y = (joules: number | string) => {
      const place = Math.min(1, Math.max(0, up.place(joules)));
      return height - inset.bottom - place * (height - inset.top - inset.bottom);
    };
    const centre = (point: Point) =>
      [x(point.values[view.axis] ?? 0), y(point.joules ?? 0)] as const;
    this.picture.ariaLabel = `Energy against ${axis.name}`;
    this.drawAxes(axis, width, { scale: across, at: x }, { scale: up, at: y });
    this.picture.append(
      svg("polyline", { class: "front", points: view.best.map(centre).join(" ") }),
    );

    const colourOf = this.colours(shown, view.colouring);
    const best = new Set(view.best);
    // The best are drawn last, so that no other hides them.
    for (const point of [...shown.filter((each) => !best.has(each)), ...view.best]) {
      const [cx, cy] = centre(point);
      const text = describe(point, axis, point.values[view.axis], best.has(point));
      const kind = best.has(point) ? "best" : point.isComparable ? "" : "doubtful";
      const [joules, margin] = [point.joules ?? 0, point.margin ?? 0];
      const mark = svg(
        "g",
        {
          class: `point ${kind}`,
          role: "img",
          "aria-label": text,
          style: `color: var(--${colourOf(point)})`,
        },
        svg("line", { x1: cx, x2: cx, y1: y(joules - margin), y2: y(joules + margin) }),
        svg("circle", { cx, cy, r: best.has(point) ? 6 : 4 }),
      );
      if (best.has(point)) mark.tabIndex = 0;
      for (const event of ["pointerenter", "focus"])
        mark.addEventListener(event, () => fill(this.readout, text));
      this.picture.append(mark);
    }
  }

  private drawAxes(axis: Axis, width: number, across: Ruler, up: Ruler): void {
    const floor = height - inset.bottom;
    for (const { value, label } of across.scale.ticks) {
      const x = across.at(value);
      this.picture.append(
        svg("line", { class: "rule", x1: x, x2: x, y1: inset.top, y2: floor }),
        svg("text", { x, y: floor + 16, "text-anchor": "middle" }, label),
      );
    }
    for (const { value, label } of up.scale.ticks) {
      const y = up.at(value);
      this.picture.append(
        svg("line", { class: "rule", x1: inset.left, x2: width - inset.right, y1: y, y2: y }),
        svg("text", { x: inset.left - 8, y: y + 4, "text-anchor": "end" }, label),
      );
    }
    this.picture.append(
      svg(
        "text",
        { x: (width + inset.left) / 2, y: height - 6, "text-anchor": "middle" },
        axis.name,
      ),
    );
  }

  /** It also fills the legend. Values beyond the palette share one grey. */
  private colours(points: Point[], colouring?: number): (point: Point) => string {
    const nameOf = ({ values }: Point) =>
      colouring === undefined ? "" : String(values[colouring] ?? "none");
    const names = [...new Set(points.map(nameOf))].sort(naturally.compare).slice(0, mostColours);
    const colourOf = (name: string) => (names.includes(name) ? hue(names.indexOf(name)) : "muted");
    const entries = names.filter(Boolean).map((name) => {
      const entry = el("span", {}, `● ${name}`);
      entry.style.color = `var(--${colourOf(name)})`;
      return entry;
    });
    fill(this.legend, ...entries);
    return (point) => colourOf(nameOf(point));
  }
}

interface Ruler {
  scale: Scale;
  /** In pixels. */
  at(value: number | string): number;
}
