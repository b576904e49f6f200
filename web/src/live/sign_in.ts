import { el } from "../common/dom";
import { panel } from "../common/layout";
import { hasToken, keepToken, type Refusal } from "./api";

const hint = 'Paste the address that "jobwatt serve" printed, or its token.';
const newAtEachStart = "Without JOBWATT_TOKEN, the server makes a new one at each start.";

/** The token itself, or the one in an address. Null for an address that has none. */
function tokenIn(text: string): string | null {
  if (!/https?:\/\/|[?&]token=/.test(text)) return text.trim();
  return new URLSearchParams(text.match(/\?([^\s#]*)/)?.[1]).get("token");
}

/** The form that asks for the token, and says why the last one was refused. */
export function signIn(refusal: Refusal): { element: HTMLElement; entered: Promise<void> } {
  const field = el("input", { type: "password", ariaLabel: "Token", required: true });
  const form = el("form", { className: "options" }, field, el("button", {}, "Open"));
  const advice = refusal.status === 401 ? newAtEachStart : "";
  const reason = hasToken() && `Refused: ${refusal.message}. ${advice}`;
  const problem = el("p", { className: "problem", role: "alert" }, reason);
  const entered = new Promise<void>((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const token = tokenIn(field.value);
      if (token) {
        keepToken(token);
        resolve();
      } else {
        problem.textContent = 'That holds no token. In an address, it follows "?token=".';
      }
    };
  });
  const content = panel("This server needs its token", "", el("p", {}, hint), form, problem);
  return { element: el("main", { className: "sign-in" }, content), entered };
}
