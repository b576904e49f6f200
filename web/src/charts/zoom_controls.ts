import { button, el } from "../common/dom";
import { formatElapsed } from "../common/units";
import type { TimeAxis } from "./time_axis";

/** What dragging and the wheel do, for keyboards and touch screens, and the range in words. */
export function zoomControls(axis: TimeAxis): HTMLElement {
  const named = (label: string, name: string, action: () => void) =>
    Object.assign(button(label, action), { ariaLabel: name, title: name });
  const shown = el("span", { className: "note range" });
  const zoomIn = named("+", "Zoom in", () => axis.scale(0.5));
  const zoomOut = named("−", "Zoom out", () => axis.scale(2));
  const earlier = named("←", "Earlier", () => axis.shift(-0.5));
  const later = named("→", "Later", () => axis.shift(0.5));
  const reset = named("Reset", "Reset zoom", () => axis.zoom());
  const update = () => {
    const { from, to } = axis.range;
    const spell = (time: number) => formatElapsed(time, (to - from) / 100, to >= 120);
    shown.textContent = axis.zoomed ? `${spell(from)} to ${spell(to)}` : "Drag on a chart to zoom";
    for (const each of [zoomOut, earlier, later, reset]) each.disabled = !axis.zoomed;
  };
  axis.listen(update);
  update();
  const buttons = el("div", { className: "choice" }, earlier, zoomOut, zoomIn, later, reset);
  return el("div", { className: "zoom" }, shown, buttons);
}
