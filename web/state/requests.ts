import { ApiError } from "agentfold/client";
import { useRef, useState } from "preact/hooks";

/** How long a request is tried again while the server cannot be reached. */
export const RETRY_FOR_MS = 5000;

/** The server has answered, and has not taken the request. After any other failure, nobody knows whether it has. */
export const isRefusal = (error: unknown): error is ApiError => error instanceof ApiError && error.status < 500;

/** Of the server's refusal, or 0 for any other failure. */
export const statusOf = (error: unknown): number => (error instanceof ApiError ? error.status : 0);

export const hasCode = (error: unknown, ...codes: string[]): error is ApiError =>
  error instanceof ApiError && codes.includes(error.code);

/** For `catch`: a refusal with this status becomes `undefined`, and any other failure goes on. */
export const ignoring =
  (status: number) =>
  (error: unknown): undefined => {
    if (statusOf(error) !== status) throw error;
  };

/** Whoever has attached too much can do nothing with the name of a key in Agent.yaml. */
const withoutSetting = ({ code, message }: ApiError): string =>
  code === "too-large" ? message.replace(/ \(limits\.\w+\)/, "") : message;

export function describeProblem(error: unknown): string {
  if (error instanceof ApiError)
    return error.status === 401 ? "You are signed out. Sign in, then try again." : withoutSetting(error);
  if (error instanceof TypeError) return "The server cannot be reached. Check your connection, then try again.";
  return error instanceof Error ? error.message : String(error);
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
