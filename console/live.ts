import { useEffect, useState } from "preact/hooks";
import { CONSOLE_REFRESH_MS } from "../src/core/limits.js";
import type { Page } from "../src/server/admin/schemas.js";
import { type ApiError, actionCount, get } from "./api.js";
import { type Query, withQuery } from "./router.js";
import { useStore } from "./store.js";

export interface Live<Data> {
  /** The last answer. It stays while the next is awaited, and when the gateway cannot be reached. */
  data?: Data;
  error?: ApiError;
  /** Set while `data` answers an earlier query. */
  isStale: boolean;
}

/** A slow answer is asked for less often, so that an open console takes a tenth of the gateway's time at most. */
const REST_PER_WORK = 10;

/** Reads a route now, after every action, and every so often while the tab is visible. */
export function useLive<Data>(path: string, query?: Query, refreshMs = CONSOLE_REFRESH_MS): Live<Data> {
  const target = withQuery(path, query);
  const actions = useStore(actionCount);
  const [state, setState] = useState<{ target?: string; data?: Data; error?: ApiError }>({});

  useEffect(() => {
    let timer: number | undefined;
    let isWanted = true;
    const read = async () => {
      const startMs = performance.now();
      const outcome = await get<Data>(target).then(
        (data) => ({ data }),
        (error: ApiError) => ({ error }),
      );
      if (!isWanted) return;
      setState((last) => ({ target, data: last.target === target ? last.data : undefined, ...outcome }));
      const restMs = "error" in outcome ? 0 : (performance.now() - startMs) * REST_PER_WORK;
      // A hidden tab gets no animation frames, so it asks nothing until it is shown again.
      timer = window.setTimeout(() => requestAnimationFrame(() => isWanted && read()), Math.max(refreshMs, restMs));
    };
    read();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [target, actions, refreshMs]);

  const isStale = state.target !== target;
  return { data: state.data, error: isStale ? undefined : state.error, isStale };
}

export interface Paged<Item> extends Live<Page<Item>> {
  pageNumber: number;
  previous?(): void;
  next?(): void;
}

/** `useLive` for a route that lists. A new `view`, which by default is the query, starts at the first page again. */
export function usePaged<Item>(
  path: string,
  query?: Query,
  { view = withQuery(path, query), refreshMs = CONSOLE_REFRESH_MS } = {},
): Paged<Item> {
  const [trail, setTrail] = useState({ view, cursors: [] as string[] });
  const cursors = trail.view === view ? trail.cursors : [];
  const live = useLive<Page<Item>>(path, { ...query, cursor: cursors.at(-1) }, refreshMs);
  const next = live.data?.next;
  return {
    ...live,
    pageNumber: cursors.length + 1,
    previous: cursors.length > 0 ? () => setTrail({ view, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => live.isStale || setTrail({ view, cursors: [...cursors, next] }) : undefined,
  };
}
