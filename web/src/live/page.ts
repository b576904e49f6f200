import type { Address } from "./address";

export interface Page {
  readonly element: HTMLElement;
  /** Asks the server and shows its answers. Returns whether they are likely to change soon. */
  update(address: Address): Promise<boolean>;
  destroy?(): void;
}
