import type uPlot from "uplot";
import type { TimeAxis } from "./time_axis";

const leastDragPixels = { mouse: 4, touch: 12 };

/** Zooms by a drag of the mouse or a finger, by a pinch, and by the wheel with Ctrl. */
export function listenForZoom(chart: uPlot, axis: TimeAxis): void {
  const { over } = chart;
  /** For each pointer that is down, the time at which it went down and where it is. */
  const pointers = new Map<number, { grabbed: number; left: number }>();
  let isPinch = false;

  // A drag that leaves the chart reaches to its edge.
  const leftOf = ({ clientX }: MouseEvent) =>
    Math.max(0, Math.min(clientX - over.getBoundingClientRect().left, over.clientWidth));
  const highlight = (one: number, other: number) => {
    const [left, width] = [Math.min(one, other), Math.abs(one - other)];
    chart.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
  };
  /** Each finger keeps the time that it came down on. */
  const pinch = () => {
    const [one, other] = pointers.values();
    if (!one || !other) return;
    const secondsPerPixel = (other.grabbed - one.grabbed) / (other.left - one.left);
    if (!(secondsPerPixel > 0 && Number.isFinite(secondsPerPixel))) return;
    const from = one.grabbed - one.left * secondsPerPixel;
    axis.zoom({ from, to: from + over.clientWidth * secondsPerPixel });
  };

  over.onpointerdown = (event) => {
    if (event.button !== 0) return;
    over.setPointerCapture(event.pointerId);
    const left = leftOf(event);
    pointers.set(event.pointerId, { grabbed: chart.posToVal(left, "x"), left });
    isPinch = pointers.size > 1;
    highlight(0, 0);
  };
  over.onpointermove = (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    pointer.left = leftOf(event);
    if (isPinch) pinch();
    else highlight(chart.valToPos(pointer.grabbed, "x"), pointer.left);
  };
  over.onpointerup = (event) => {
    const pointer = pointers.get(event.pointerId);
    if (!pointer || isPinch) return;
    const left = leftOf(event);
    const least = leastDragPixels[event.pointerType === "touch" ? "touch" : "mouse"];
    if (Math.abs(left - chart.valToPos(pointer.grabbed, "x")) < least) return;
    const ends = [pointer.grabbed, chart.posToVal(left, "x")];
    axis.zoom({ from: Math.min(...ends), to: Math.max(...ends) });
  };
  // This follows a release, and also a touch that the browser takes over to scroll the page.
  over.onlostpointercapture = (event) => {
    pointers.delete(event.pointerId);
    highlight(0, 0);
  };
  over.ondblclick = () => axis.zoom();
  // The plain wheel scrolls the page. Browsers report a touchpad's pinch as the wheel with Ctrl.
  over.onwheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    axis.scale(event.deltaY > 0 ? 1.25 : 0.8, chart.posToVal(leftOf(event), "x"));
  };
}
