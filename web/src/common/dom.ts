type Child = Node | string | false | null | undefined;
type Tags = HTMLElementTagNameMap;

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

/** Leaves what has not changed, so that a page that updates keeps its focus, clicks and selection. */
export function refill(element: Element, ...children: Child[]): void {
  const wanted = element.cloneNode() as Element;
  fill(wanted, ...children);
  if (!wanted.isEqualNode(element)) element.replaceChildren(...wanted.childNodes);
}

export function button(label: string, onclick: () => void): HTMLButtonElement {
  return el("button", { type: "button", onclick }, label);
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
      for (const each of group.children) each.ariaPressed = String(each === option);
      choose(value);
    });
    option.ariaPressed = String(value === chosen);
    group.append(option);
  }
  return group;
}
