// The errors that every surface answers a caller with.
import { AgentfoldError } from "./error.ts";

const LONGEST_ID = 200;

export const shuttingDown = (): AgentfoldError =>
  new AgentfoldError("shutting-down", "The agent is shutting down. Unfinished runs go on when it starts again.");

export const notFound = (what: string): AgentfoldError => new AgentfoldError("not-found", `There is no such ${what}.`);

export const invalidRequest = (message: string): AgentfoldError => new AgentfoldError("invalid-request", message);

export function checkId(name: string, id: unknown): void {
  if (id === undefined) return;
  const isUsable = typeof id === "string" && id.length <= LONGEST_ID && id.isWellFormed() && /^\P{Cc}+$/u.test(id);
  if (isUsable && id !== "." && id !== "..") return;
  throw invalidRequest(`${name} must be text of 1 to ${LONGEST_ID} characters, with no control characters.`);
}
