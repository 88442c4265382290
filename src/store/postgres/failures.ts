import pg from "pg";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { tlsAdvice } from "./tls.ts";

/** By code, because a file's error has a `syscall` too, and that of a host with several addresses has none. */
const NETWORK_CODE = /^E(CONN|NET|HOST|ADDR|AI_|NOTFOUND|PIPE|TIMEDOUT)/;

/** A unique key, a serialisation failure or a deadlock: another transaction got there first. */
export const isConflict = (error: unknown): boolean => /^(23505|40001|40P01)$/.test(Object(error).code);

/** Whether the failure is the connection's or the server's, and so may pass. */
export function isOutage(error: unknown): boolean {
  if (error instanceof pg.DatabaseError) return /^(08|57P0|53300|25P03|25006)/.test(error.code ?? "");
  if (!(error instanceof Error)) return false;
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (code) return syscall === "connect" || NETWORK_CODE.test(code);
  return /connection|timeout|queryable/i.test(error.message);
}

/** Makes the attempt again at once, for as long as it fails in a way that need not happen twice. */
export async function retrying<Result>(
  attempt: () => Promise<Result>,
  isWorthRetrying: (error: unknown) => boolean,
  mostTries: number,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === mostTries || !isWorthRetrying(error)) throw error;
    }
  }
}

export function explain(error: unknown): unknown {
  const fail = (code: ErrorCode, message: string): AgentfoldError =>
    new AgentfoldError(code, message, { cause: error });
  if (error instanceof AgentfoldError) return error;
  if (isOutage(error)) return fail("storage-busy", "The database cannot be reached. Work goes on once it is back.");
  if ((error as pg.DatabaseError).code !== "53100") return error;
  return fail("storage-full", "The database's disk is full. Free some space and work goes on.");
}

/** Why the store could not be opened. */
export function unusable(error: unknown): AgentfoldError {
  if (isAgentfoldError(error)) return error;
  const cause = messageOf(error) || Object(error).code;
  const advice = /statement pooling/.test(cause) ? " Set the pooler's pool_mode to transaction." : tlsAdvice(error);
  const message = `The database of AGENTFOLD_DATABASE_URL cannot be used: ${cause}.${advice}`;
  return new AgentfoldError("storage-unusable", message, { cause: error });
}
