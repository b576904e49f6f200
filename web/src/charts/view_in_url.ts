import type { UrlState } from "../common/url_state";
import type { Range, TimeAxis } from "./time_axis";

function rangeText(range?: Range): string {
  if (!range) return "";
  const decimals = Math.max(0, 3 - Math.floor(Math.log10(range.to - range.from)));
  return [range.from, range.to].map((time) => Number(time.toFixed(decimals))).join("-");
}

function parseRange(text: string): Range | undefined {
  const [from = Number.NaN, to = Number.NaN] = text.split("-").map(Number);
  return from < to ? { from, to } : undefined;
}

/** Writes each zoom into the URL as "zoom=FROM-TO". Returns the function that applies the URL's. */
export function zoomInUrl(axis: TimeAxis, url: UrlState): () => void {
  let shown = "";
  axis.listen(() => {
    const text = rangeText(axis.zoomed);
    if (text === shown) return;
    shown = text;
    url.set("zoom", text ? [text] : []);
  });
  return () => {
    const wanted = url.parameters.get("zoom") ?? "";
    if (wanted !== shown) axis.zoom(parseRange(wanted));
  };
}

/** The lines that the reader has hidden in a chart, each as "hide=PREFIX+NAME" in the URL. */
export class HiddenLines {
  constructor(
    private readonly url: UrlState,
    private readonly prefix = "",
  ) {}

  names(): Set<string> {
    const own = this.url.parameters.getAll("hide").filter((each) => each.startsWith(this.prefix));
    return new Set(own.map((each) => each.slice(this.prefix.length)));
  }

  toggle(name: string): void {
    const all = new Set(this.url.parameters.getAll("hide"));
    if (!all.delete(this.prefix + name)) all.add(this.prefix + name);
    this.url.set("hide", [...all]);
  }
}
