import { button, el, keepFocus, refill } from "./dom";
import { amountOf, countOf } from "./units";

/** Text, or an element that sorts by its text. */
export type Cell = string | HTMLElement;

const firstRows = 12;
const rowsAtOnce = 1000;
const naturally = new Intl.Collator("en", { numeric: true });

function textOf(cell: Cell | undefined): string {
  return typeof cell === "object" ? (cell.textContent ?? "") : (cell ?? "");
}

/** Sorts by any column, and lays out only the rows that a reader has asked for. */
export class SortableTable {
  readonly element: HTMLElement;
  private readonly body = el("tbody");
  private readonly footer = el("div", { className: "more" });
  private readonly headers: HTMLElement[];
  private readonly numeric: boolean[];
  private readonly current: boolean[];
  private order?: { column: number; sign: number };

  /** A heading that starts with ">" is that of a column of figures. One that ends with "now" is only
   * shown while that is known. */
  constructor(
    headings: string[],
    private rows: Cell[][],
    private limit = firstRows,
  ) {
    this.numeric = headings.map((heading) => heading.startsWith(">"));
    this.current = headings.map((heading) => heading.endsWith(" now"));
    this.headers = headings.map((heading, column) =>
      el(
        "th",
        { scope: "col", className: this.classOf(column) },
        button(heading.replace(/^>/, ""), () => this.sortBy(column)),
      ),
    );
    const head = headings.some(Boolean) && el("thead", {}, el("tr", {}, ...this.headers));
    const table = el("table", { className: head ? "" : "pairs" }, head, this.body);
    this.element = el("div", {}, el("div", { className: "scrolls" }, table), this.footer);
    this.render();
  }

  setRows(rows: Cell[][]): void {
    this.rows = rows;
    this.render();
  }

  private classOf(column: number): string {
    return [this.numeric[column] && "figure", this.current[column] && "now"]
      .filter(Boolean)
      .join(" ");
  }

  private sortBy(column: number): void {
    const first = this.numeric[column] ? -1 : 1;
    const sign = this.order?.column === column ? -this.order.sign : first;
    this.order = { column, sign };
    for (const [index, header] of this.headers.entries()) {
      header.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending";
    }
    this.render();
  }

  /** Rows without a figure come last either way. */
  private sorted(): Cell[][] {
    if (!this.order) return this.rows;
    const { column, sign } = this.order;
    const keyed = this.rows.map((row) => {
      const text = textOf(row[column]);
      return { row, text, amount: this.numeric[column] ? amountOf(text) : 0 };
    });
    keyed.sort(
      (a, b) =>
        Number(Number.isNaN(a.amount)) - Number(Number.isNaN(b.amount)) ||
        sign * (a.amount - b.amount || naturally.compare(a.text, b.text)),
    );
    return keyed.map(({ row }) => row);
  }

  private render(): void {
    keepFocus(this.element, () => this.layOut());
  }

  private layOut(): void {
    const shown = this.sorted().slice(0, this.limit);
    while (this.body.rows.length > shown.length) this.body.deleteRow(-1);
    for (const [index, cells] of shown.entries()) {
      const row = this.body.rows[index] ?? this.body.insertRow();
      for (const [column, cell] of cells.entries()) {
        const place =
          row.cells[column] ?? row.appendChild(el("td", { className: this.classOf(column) }));
        // A cell's element moves when rows are sorted, so it is never patched into another's.
        const content = typeof cell === "string" ? new Text(cell) : cell;
        if (!content.isEqualNode(place.firstChild)) place.replaceChildren(content);
      }
    }
    const hidden = this.rows.length - shown.length;
    const showMore = () => {
      this.limit += rowsAtOnce;
      this.render();
    };
    refill(
      this.footer,
      hidden > 0 && `${shown.length.toLocaleString("en")} of ${countOf(this.rows.length, "row")}`,
      hidden > 0 && button(hidden > rowsAtOnce ? "Show more" : "Show all", showMore),
    );
  }
}
