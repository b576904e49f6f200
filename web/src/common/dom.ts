type Child = Node | string | false | null | undefined;
type Tags = HTMLElementTagNameMap;

const controls = "a, button, input, select, summary";

/** Strings become text nodes, so a name from a job is never taken for markup. */
export function el<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Tags[Tag]> = {},
  ...children: Child[]
): Tags[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

/** If `change` replaces the focused control, the focus goes to its namesake or its successor. */
export function keepFocus(within: Element, change: () => void): void {
  const focused = document.activeElement;
  if (!focused || !within.contains(focused)) {
    change();
    return;
  }
  const candidates = () => [...within.querySelectorAll<HTMLElement>(controls)];
  const nameOf = (control: Element) => control.ariaLabel ?? control.textContent;
  const place = candidates().indexOf(focused as HTMLElement);
  change();
  if (document.activeElement === focused) return;
  const now = candidates();
  const heir = now.find((each) => nameOf(each) === nameOf(focused)) ?? now[place];
  heir?.focus({ preventScroll: true });
}

/** A control is replaced whole, because its handlers belong to what it shows. */
function isSameContainer(shown: Element, wanted: Element): boolean {
  return !shown.matches(controls) && shown.cloneNode().isEqualNode(wanted.cloneNode());
}

function patchChildren(element: Element, wanted: Element): void {
  const children = [...wanted.childNodes];
  while (element.childNodes.length > children.length) element.lastChild?.remove();
  for (const [index, child] of children.entries()) {
    const shown = element.childNodes[index];
    if (shown instanceof HTMLDetailsElement && child instanceof HTMLDetailsElement) {
      child.open = shown.open;
    }
    if (shown?.isEqualNode(child)) continue;
    if (shown instanceof Element && child instanceof Element && isSameContainer(shown, child)) {
      patchChildren(shown, child);
    } else if (shown) {
      shown.replaceWith(child);
    } else {
      element.append(child);
    }
  }
}

/** Leaves what has not changed, so that a page that updates keeps its focus, clicks and selection. */
export function refill(element: Element, ...children: Child[]): void {
  const wanted = document.createElement("div");
  fill(wanted, ...children);
  keepFocus(element, () => patchChildren(element, wanted));
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return el("button", { type: "button", onclick }, label);
}

/** Opens the rest of a list that is cut short. */
export function moreButton(count: number, open: () => void): HTMLButtonElement {
  return Object.assign(button(`and ${count} more`, open), { className: "opens" });
}

/** Buttons of which one is pressed. `labels` has a label for each value. */
export function choice<Value extends string>(
  name: string,
  labels: Partial<Record<Value, string>>,
  chosen: NoInfer<Value>,
  choose: (value: Value) => void,
): HTMLElement {
  const group = el("div", { className: "choice", role: "group", ariaLabel: name });
  for (const [value, label] of Object.entries(labels) as [Value, string][]) {
    const option = button(label, () => {
      for (const each of option.parentElement?.children ?? []) {
        each.ariaPressed = String(each === option);
      }
      choose(value);
    });
    option.ariaPressed = String(value === chosen);
    group.append(option);
  }
  return group;
}
