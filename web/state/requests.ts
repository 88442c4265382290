import { ApiError } from "agentfold/client";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";

/** The server has answered, and has not taken the request. After any other failure, nobody knows whether it has. */
export const isRefusal = (error: unknown): error is ApiError => error instanceof ApiError && error.status < 500;

/** Whoever has attached too much can do nothing with the name of a key in Agent.yaml. */
const withoutSetting = ({ code, message }: ApiError): string =>
  code === "too-large" ? message.replace(/ \(limits\.\w+\)/, "") : message;

export function describeProblem(error: unknown): string {
  if (error instanceof ApiError)
    return error.status === 401 ? "You are signed out. Sign in, then try again." : withoutSetting(error);
  if (error instanceof TypeError) return "The server cannot be reached. Check your connection, then try again.";
  return error instanceof Error ? error.message : String(error);
}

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

export interface Action {
  isBusy: boolean;
  problem?: string;
  /** Whether the work may have been done in spite of the problem. */
  isInDoubt?: boolean;
  /** Does nothing while an earlier one is under way. */
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  const isUnderWay = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ isBusy: true });
    const failure = await work().then(
      () => undefined,
      (error: unknown) => ({ problem: describeProblem(error), isInDoubt: !isRefusal(error) }),
    );
    isUnderWay.current = false;
    setState({ isBusy: false, ...failure });
  }
  return { ...state, run };
}

/** The items of the first `count` pages, so that a list can be reloaded at the length that it has on screen. */
export async function firstPages<Page extends { next?: string }>(
  count: number,
  load: (cursor?: string) => Promise<Page>,
): Promise<{ pages: Page[]; hasMore: boolean }> {
  const pages = [await load()];
  while (pages.length < count && pages.at(-1)?.next) pages.push(await load(pages.at(-1)?.next));
  return { pages, hasMore: !!pages.at(-1)?.next };
}
