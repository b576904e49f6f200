// Numbers as jobwatt's text reports write them: to three significant digits.

export const noFigure = "-";

const decimalPrefixes = ["", "k", "M", "G", "T", "P", "E"];
const binaryPrefixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const unscaledUnits = new Set(["%", "degC", "CPUs", "threads"]);

function digits(value: number): string {
  if (value === 0) return "0";
  if (Math.abs(value) < 1e-4) return value.toExponential(2);
  return Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

export function isBinary(unit: string): boolean {
  return unit === "B" || unit.startsWith("B/");
}

function scaled(value: number, unit: string, spell: (value: number) => string): string {
  const [base, prefixes] = isBinary(unit) ? [1024, binaryPrefixes] : [1000, decimalPrefixes];
  const steps = unscaledUnits.has(unit) ? 1 : prefixes.length;
  let step = 0;
  while (step + 1 < steps && Math.abs(value) / base ** step >= base - 0.5) step++;
  return `${spell(value / base ** step)} ${prefixes[step]}${unit.replace("degC", "°C")}`.trim();
}

/** "4.15 kJ", "1.50 MiB/s" */
export function formatQuantity(value: number | null | undefined, unit: string): string {
  return value == null || !Number.isFinite(value) ? noFigure : scaled(value, unit, digits);
}

/** The same without padding zeros, for the round numbers of an axis. */
export function formatTick(value: number, unit: string): string {
  return scaled(value, unit, (part) => String(Number(part.toPrecision(4))));
}

/** "12.5 s", "2:05" or "1:02:05", with the decimals that tell times `step` apart. */
export function formatElapsed(seconds: number, step: number, withMinutes = seconds >= 120): string {
  const decimals = Math.min(6, Math.max(0, Math.ceil(-Math.log10(step) - 1e-9)));
  if (!withMinutes) return `${seconds.toFixed(decimals)} s`;
  const rounded = Number(seconds.toFixed(decimals));
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

/** "10.0 s", "2 min 05 s", "2 h 05 min" */
export function formatDuration(seconds: number): string {
  if (seconds < 99.95) return `${digits(seconds)} s`;
  const minutes = Math.floor(Math.round(seconds) / 60);
  const pair = (part: number) => String(part % 60).padStart(2, "0");
  if (minutes < 60) return `${minutes} min ${pair(Math.round(seconds))} s`;
  return `${Math.floor(minutes / 60)} h ${pair(minutes)} min`;
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function factorOf(unit: string): number {
  if (unit === "h") return 3600;
  if (unit === "min") return 60;
  if (unit.startsWith("m")) return 1e-3;
  if (unit[1] === "i") return 1024 ** Math.max(0, binaryPrefixes.indexOf(unit.slice(0, 2)));
  return 1000 ** Math.max(0, decimalPrefixes.indexOf(unit.slice(0, 1)));
}

/** The number behind a figure such as "~4.15 kJ" or "2 min 05 s"; NaN if there is none. */
export function amountOf(figure: string): number {
  const terms = [...figure.matchAll(/(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?([a-zA-Z]*)/g)];
  if (terms.length === 0) return Number.NaN;
  return terms.reduce((sum, [, amount, unit]) => sum + Number(amount) * factorOf(unit ?? ""), 0);
}
