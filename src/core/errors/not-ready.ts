import { AgentfoldError, isAgentfoldError } from "./error.ts";

/** Anyone may read `cause`, at `/ready` or in a refusal. `advice` may name paths, and so is only for the log. */
export const notReady = (cause: string, advice: string): AgentfoldError =>
  new AgentfoldError("not-ready", `${cause} The server's log says what to do.`, { cause: `${cause} ${advice}` });

export const buildLost = (advice = ""): AgentfoldError => notReady("The build has been removed or replaced.", advice);

export const isNotReady = (error: unknown): error is AgentfoldError =>
  isAgentfoldError(error) && error.code === "not-ready";

/** The `not-ready` that a failure amounts to in a server, if any. The server logs those itself, and once. */
export function asNotReady(error: unknown): AgentfoldError | undefined {
  if (isAgentfoldError(error) && error.code === "storage-damaged")
    return notReady("The store is damaged.", error.message);
  return isNotReady(error) ? error : undefined;
}
