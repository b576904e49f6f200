const tokenKey = "jobwatt-token";
const patienceMs = 20_000;

export type Query = Record<string, string | number | undefined>;

/** The server's own words for why it would not answer. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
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
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export function runRoute(id: string, rest = ""): string {
  return `runs/${encodeURIComponent(id)}${rest}`;
}

/** With a `body`, it is a POST. */
export async function ask<Answer>(route: string, body?: object): Promise<Answer> {
  const response = await fetch(`api/v1/${route}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      Authorization: `Bearer ${localStorage.getItem(tokenKey) ?? ""}`,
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
