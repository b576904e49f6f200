import { el, moreButton, refill } from "../common/dom";
import { panel } from "../common/layout";
import { changed, link } from "./address";
import type { Key } from "./answers";

const groupTitles: Record<string, string> = {
  counter: "Counters",
  power: "Power",
  region: "Regions",
  series: "Resources",
};
const mostInAGroup = 200;

/** Everything that a run can plot, as links. */
export class KeyList {
  private readonly filter = el("input", {
    type: "search",
    placeholder: "Filter",
    ariaLabel: "Filter keys",
    oninput: () => this.render(),
  });
  private readonly list = el("nav");
  readonly element = panel("Keys", "", this.filter, this.list);
  private keys: Key[] = [];
  private chosen?: string;
  private readonly openedGroups = new Set<string>();

  constructor() {
    this.element.classList.add("keys");
  }

  show(keys: Key[], chosen?: string): void {
    this.keys = keys;
    this.chosen = chosen;
    this.render();
  }

  private render(): void {
    const wanted = this.filter.value.trim().toLowerCase();
    const keys = this.keys.filter(({ key }) => key.toLowerCase().includes(wanted));
    const groups = new Set([...Object.keys(groupTitles), ...keys.map((key) => key.group)]);
    const entries = (group: string) => {
      const members = keys.filter((key) => key.group === group);
      const shown = this.openedGroups.has(group) ? members : members.slice(0, mostInAGroup);
      const open = () => {
        this.openedGroups.add(group);
        this.render();
      };
      return [
        members.length > 0 && el("h3", {}, groupTitles[group] ?? group),
        ...shown.map(({ key, name }) =>
          Object.assign(link(changed({ key }), name), {
            ariaCurrent: key === this.chosen ? "true" : null,
          }),
        ),
        shown.length < members.length && moreButton(members.length - shown.length, open),
      ];
    };
    refill(this.list, ...[...groups].flatMap(entries));
  }
}
