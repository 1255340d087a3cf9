// Routes live in the fragment, so the daemon serves one page and never sees a link's code.
import { signal } from "@preact/signals";

export interface Route {
  path: string[];
  query: URLSearchParams;
}

function current(): Route {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { path: path.split("/").filter(Boolean), query: new URLSearchParams(query) };
}

export const route = signal(current());

addEventListener("hashchange", () => (route.value = current()));

export function go(to: string): void {
  location.hash = to;
}

/** Goes somewhere, and leaves the present address out of the history. */
export function replace(to: string): void {
  history.replaceState(null, "", `#${to}`);
  route.value = current();
}
