// Numbers as jobwatt's text reports write them: to three significant digits.

export const noFigure = "-";

const decimalPrefixes = ["", "k", "M", "G", "T", "P", "E"];
const smallPrefixes = ["", "m", "µ", "n", "p"];
const binaryPrefixes = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const unscaledUnits = new Set(["%", "degC", "CPUs", "threads"]);

function digits(value: number): string {
  if (value === 0) return "0";
  if (Math.abs(value) < 1e-4 || Math.abs(value) >= 1e15) return value.toExponential(2);
  return Math.abs(value) >= 99.95 ? value.toFixed(0) : value.toPrecision(3);
}

export function isBinary(unit: string): boolean {
  return unit === "B" || unit.startsWith("B/");
}

/** The power of the base that a prefix is to stand for; 0 if there is no prefix for the value. */
function exponentOf(size: number, unit: string, base: number): number {
  if (size === 0 || unscaledUnits.has(unit)) return 0;
  const exponent = Math.floor(Math.log((size * base) / (base - 0.5)) / Math.log(base));
  // With no unit after it, "m" would read as metres or millions.
  const least = /^[a-z]/i.test(unit) && !isBinary(unit) ? 1 - smallPrefixes.length : 0;
  return exponent >= least && exponent < decimalPrefixes.length ? exponent : 0;
}

function scaled(value: number, unit: string, spell: (value: number) => string): string {
  const [base, prefixes] = isBinary(unit) ? [1024, binaryPrefixes] : [1000, decimalPrefixes];
  const exponent = exponentOf(Math.abs(value), unit, base);
  const prefix = exponent < 0 ? smallPrefixes[-exponent] : prefixes[exponent];
  return `${spell(value / base ** exponent)} ${prefix}${unit.replace("degC", "°C")}`.trim();
}

/** "4.15 kJ", "1.50 MiB/s" */
export function formatQuantity(value: number | null | undefined, unit: string): string {
  return value == null || !Number.isFinite(value) ? noFigure : scaled(value, unit, digits);
}

/** The same without padding zeros, for the round numbers of an axis. */
export function formatTick(value: number, unit: string): string {
  return scaled(value, unit, (part) => {
    const round = Number(part.toPrecision(4));
    const isExtreme = round !== 0 && (Math.abs(round) < 1e-4 || Math.abs(round) >= 1e15);
    return isExtreme ? round.toExponential() : String(round);
  });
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

/** "30.0 ns", "10.0 s", "2 min 05 s", "2 h 05 min", "4 d 04 h" */
export function formatDuration(seconds: number): string {
  if (seconds < 99.95) return formatQuantity(seconds, "s");
  const minutes = Math.floor(Math.round(seconds) / 60);
  const pair = (part: number) => String(part % 60).padStart(2, "0");
  if (minutes < 60) return `${minutes} min ${pair(Math.round(seconds))} s`;
  const hours = Math.floor(minutes / 60);
  if (hours < 100) return `${hours} h ${pair(minutes)} min`;
  return `${Math.floor(hours / 24)} d ${String(hours % 24).padStart(2, "0")} h`;
}

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function factorOf(unit: string): number {
  if (unit === "d") return 86_400;
  if (unit === "h") return 3600;
  if (unit === "min") return 60;
  const small = smallPrefixes.indexOf(unit.slice(0, 1));
  if (small > 0) return 1000 ** -small;
  if (unit[1] === "i") return 1024 ** Math.max(0, binaryPrefixes.indexOf(unit.slice(0, 2)));
  return 1000 ** Math.max(0, decimalPrefixes.indexOf(unit.slice(0, 1)));
}

/** The number behind a figure such as "~4.15 kJ" or "2 min 05 s"; NaN if there is none. */
export function amountOf(figure: string): number {
  const terms = [...figure.matchAll(/(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?([a-zA-Zµ]*)/g)];
  if (terms.length === 0) return Number.NaN;
  return terms.reduce((sum, [, amount, unit]) => sum + Number(amount) * factorOf(unit ?? ""), 0);
}
