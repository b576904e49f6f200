const tokenKey = "jobwatt-token";
const patienceMs = 20_000;

export type Query = Record<string, string | string[] | number | undefined>;

/** The server's own words for why it would not answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasToken(): boolean {
  return Boolean(localStorage.getItem(tokenKey));
}

export function keepToken(token: string): void {
  localStorage.setItem(tokenKey, token);
}

/** Takes the token out of the address, so that a view's URL can be shared and bookmarked. */
export function takeTokenFromAddress(): void {
  const address = new URL(location.href);
  const token = address.searchParams.get("token");
  if (token === null) return;
  keepToken(token);
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}

export function queryText(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, String(value)]),
  );
  return `?${new URLSearchParams(pairs)}`;
}

export function runRoute(id: string, rest = ""): string {
  return `runs/${encodeURIComponent(id)}${rest}`;
}

/** With a `body`, it is a POST. */
export async function ask<Answer>(route: string, body?: object): Promise<Answer> {
  // No token has other characters, and a header could not carry them to be refused.
  const token = (localStorage.getItem(tokenKey) ?? "").replace(/[^!-~]/g, "?");
  const response = await fetch(`api/v1/${route}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      Authorization: `Bearer ${token}`,
      ...(body && { "Content-Type": "application/json" }),
    },
    cache: "no-store",
    signal: AbortSignal.timeout(patienceMs),
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Refusal(response.status, refusal.error ?? `the server answered ${response.status}`);
}

export function explain(error: unknown): string {
  return error instanceof Refusal ? error.message : "the server does not answer";
}
