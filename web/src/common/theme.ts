import { button } from "./dom";

// Colours live in style.css, by the root's `data-theme`. Canvases ask for them when they draw.

const root = document.documentElement;
const listeners = new Set<() => void>();
const paletteSize = 10;
const ramps = new Map<string, Uint32Array>();

function apply(dark: boolean): void {
  root.dataset.theme = dark ? "dark" : "light";
  ramps.clear();
  for (const listener of listeners) listener();
}

/** Follows the system's theme, and returns the button that overrides it. */
export function startTheme(): HTMLElement {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return button("Light / dark", () => apply(root.dataset.theme !== "dark"));
}

/** Returns the function that stops listening. */
export function onThemeChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** As "#rrggbb". */
export function colour(name: string): string {
  return getComputedStyle(root).getPropertyValue(`--${name}`).trim();
}

/** The name of the colour of the `index`th line. */
export function hue(index: number): string {
  return `hue-${index % paletteSize}`;
}

/** For each level from 0 to 255, the pixel at that place between the named colours. */
export function ramp(names: string[]): Uint32Array {
  const known = ramps.get(names.join()) ?? mix(names);
  ramps.set(names.join(), known);
  return known;
}

function mix(names: string[]): Uint32Array {
  const pen = new OffscreenCanvas(256, 1).getContext("2d", { willReadFrequently: true });
  if (!pen) return new Uint32Array(256);
  const gradient = pen.createLinearGradient(0, 0, 256, 0);
  for (const [index, name] of names.entries()) {
    gradient.addColorStop(index / (names.length - 1), colour(name));
  }
  pen.fillStyle = gradient;
  pen.fillRect(0, 0, 256, 1);
  return new Uint32Array(pen.getImageData(0, 0, 256, 1).data.buffer);
}
