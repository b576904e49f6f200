// Browsers refuse a page that rewrites its URL as often as a pinch changes the zoom.
const writePeriodMs = 300;

/** The parameters in one part of the page's URL. Setting one adds no step to the history. */
export class UrlState {
  private unwritten?: URLSearchParams;
  private isResting = false;

  /** `written` is called after each change of the URL that this makes. */
  constructor(
    private readonly part: "search" | "hash",
    private readonly written = () => {},
  ) {
    addEventListener("popstate", () => {
      this.unwritten = undefined;
    });
  }

  get parameters(): URLSearchParams {
    return this.unwritten ?? new URLSearchParams(location[this.part].slice(1));
  }

  set(name: string, values: string[]): void {
    this.unwritten = this.parameters;
    this.unwritten.delete(name);
    for (const value of values) this.unwritten.append(name, value);
    if (!this.isResting) this.write();
  }

  private write(): void {
    this.isResting = this.unwritten !== undefined;
    if (!this.unwritten) return;
    const url = new URL(location.href);
    url[this.part] = this.unwritten.toString();
    this.unwritten = undefined;
    history.replaceState(null, "", url);
    setTimeout(() => this.write(), writePeriodMs);
    this.written();
  }
}
