export const fontAt = (ratio: number) => `${11 * ratio}px system-ui, sans-serif`;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const wordPattern = /(?:\p{Lu}?\p{Ll}{1,10}|\p{L}{1,10}|\d{1,6}|.)[\p{P}\s]*/gsu;

/** In pixels, as an axis draws it. */
export function labelWidth(text: string): number {
  if (!ruler) return 0;
  ruler.font = fontAt(1);
  return ruler.measureText(text).width;
}

/** Shortens names by leaving out the words that they share, so that they stay distinct. */
export class LabelFitter {
  private readonly words: string[][];

  constructor(names: string[]) {
    this.words = names.map((name) => name.match(wordPattern) ?? []);
  }

  /** The `index`th name, in at most `room` pixels. */
  fit(index: number, room: number): string {
    const words = this.words[index] ?? [];
    const kept = new Set(words.keys());
    const label = () =>
      words
        .map((word, at) => (kept.has(at) ? word : at === 0 || kept.has(at - 1) ? "…" : ""))
        .join("");
    const lookalikes = (places: number[]) =>
      this.words.filter((other) => places.every((at) => other[at] === words[at])).length;

    // The most common words go first and, among those, the furthest from the rarest word.
    const uses = words.map((_word, at) => lookalikes([at]));
    const rarest = uses.lastIndexOf(Math.min(...uses));
    const order = [...kept].sort(
      (a, b) => (uses[b] ?? 0) - (uses[a] ?? 0) || Math.abs(b - rarest) - Math.abs(a - rarest),
    );
    const unavoidable = lookalikes([...kept]);
    for (const mayConfuse of [false, true]) {
      for (const at of order) {
        if (kept.size === 1 || labelWidth(label()) <= room) return label();
        const rest = [...kept].filter((each) => each !== at);
        if (mayConfuse || lookalikes(rest) === unavoidable) kept.delete(at);
      }
    }
    return label();
  }
}
