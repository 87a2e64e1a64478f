import { Store } from "./store.js";

export type Query = Record<string, string | number | undefined>;

/** `#/receipts/ID?agent=fixer` is the page `receipts`, with an id and a query. */
export interface Place {
  page: string;
  id?: string;
  query: Record<string, string | undefined>;
}

export const place = new Store(currentPlace());
addEventListener("hashchange", () => place.set(currentPlace()));

function currentPlace(): Place {
  const [, page = "", id, query] = /^#\/([^/?]*)(?:\/([^?]+))?(?:\?(.*))?/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const decoded = id && new URLSearchParams(`id=${id.replaceAll("+", "%2B")}`).get("id");
  return { page, id: decoded || undefined, query: Object.fromEntries(new URLSearchParams(query)) };
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export function linkTo(page: string, id?: string, query?: Query): string {
  return withQuery(`#/${page}${id === undefined ? "" : `/${encodeURIComponent(id)}`}`, query);
}

/** Filters live in the address, so that a view can be shared and survives a reload. They add no history. */
export function setQuery(changes: Query): void {
  const { page, id, query } = place.value;
  history.replaceState(null, "", linkTo(page, id, { ...query, ...changes }));
  place.set(currentPlace());
}
