// Data that a view reads from the server, and the ways in which it is kept up to date.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { useOnChange } from "./changes.ts";

export interface Loaded<Value> {
  /** The last one that loaded. It stays while another is loading, or has failed. */
  value?: Value;
  error?: unknown;
  reload(): Promise<void>;
}

/** Calls `load` at first and whenever one of `inputs` changes. An answer that a later one has overtaken is dropped. */
export function useLoaded<Value>(load: () => Promise<Value>, inputs: unknown[]): Loaded<Value> {
  const [state, setState] = useState<Omit<Loaded<Value>, "reload">>({});
  const order = useRef({ asked: 0, shown: 0 }).current;
  const reload = useCallback(async () => {
    const turn = ++order.asked;
    const outcome = await load().then(
      (value) => ({ value, error: undefined }),
      (error: unknown) => ({ error }),
    );
    if (turn < order.shown) return;
    order.shown = turn;
    setState((last) => ({ ...last, ...outcome }));
  }, inputs);
  useEffect(() => void reload(), [reload]);
  return { ...state, reload };
}

/** Like `useLoaded`, and it loads again whenever something may have changed on the server. */
export function useFresh<Value>(load: () => Promise<Value>, inputs: unknown[]): Loaded<Value> {
  const loaded = useLoaded(load, inputs);
  useOnChange(loaded.reload);
  return loaded;
}

export interface Pages<Page> {
  pages: Page[];
  /** Absent at the end of the list. */
  showMore?(): void;
}

/** A list that is reloaded at the length that it has on screen. Another `search` starts at its first page. */
export function usePages<Page extends { next?: string }>(
  load: (cursor?: string) => Promise<Page>,
  search = "",
): Loaded<Pages<Page>> {
  const [wanted, setWanted] = useState({ search, count: 1 });
  const count = wanted.search === search ? wanted.count : 1;
  return useFresh(async () => {
    const pages = [await load()];
    while (pages.length < count && pages.at(-1)?.next) pages.push(await load(pages.at(-1)?.next));
    return { pages, showMore: pages.at(-1)?.next ? () => setWanted({ search, count: count + 1 }) : undefined };
  }, [search, count]);
}

/** Pauses between one answer and the next request, so that slow ones never pile up. A hidden tab asks nothing. */
export function usePolling(reload: () => Promise<void>, pauseMs: number | false): void {
  useEffect(() => {
    if (!pauseMs) return;
    let isStopped = false;
    let timer = setTimeout(async function poll() {
      if (!document.hidden) await reload();
      if (!isStopped) timer = setTimeout(poll, pauseMs);
    }, pauseMs);
    return () => {
      isStopped = true;
      clearTimeout(timer);
    };
  }, [reload, pauseMs]);
}
