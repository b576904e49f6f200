import { el } from "../common/dom";
import { UrlState } from "../common/url_state";
import { queryText } from "./api";

const parts = ["run", "key", "view", "by", "span", "grid", "host", "rank", "page", "zoom"] as const;
const rewritten = "address-rewritten";

/** For what the charts keep in the address. */
export const addressState = new UrlState("search", () => dispatchEvent(new Event(rewritten)));

/** What the page shows. All of it is in the URL's query. */
export type Address = Partial<Record<(typeof parts)[number], string>> & { hide?: string[] };

export function currentAddress(): Address {
  const query = addressState.parameters;
  const given = parts.map((part) => [part, query.get(part) ?? undefined]);
  return { ...Object.fromEntries(given), hide: query.getAll("hide") };
}

/** The current address with these changes, from its first page of lines. */
export function changed(changes: Address): Address {
  return { ...currentAddress(), page: undefined, ...changes };
}

export function link(address: Address, text: string): HTMLAnchorElement {
  return el("a", { href: queryText(address) }, text);
}

function visit(url: string): void {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function go(address: Address): void {
  visit(queryText(address));
}

/** Also follows the page's own links without loading it again. */
export function onAddressChange(listener: () => void): void {
  addEventListener("popstate", listener);
  addEventListener(rewritten, listener);
  addEventListener("click", (event) => {
    const anchor = event.target instanceof Element && event.target.closest("a");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(anchor.href);
  });
}
