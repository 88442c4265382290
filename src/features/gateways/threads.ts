// Each sender has a session of their own in a thread, because a session holds what tools fetched with its owner's rights.
// What others said there in the open, and were answered, is quoted to it.

import type { Engine } from "../../engine/engine.ts";
import { REMEMBERED_MS } from "../../engine/store/jobs.ts";
import type { Store } from "../../engine/store/store.ts";
import { type Caller, hasAnyRole } from "../../runtime/access/rules.ts";
import type { PrefaceMessage } from "../../runtime/log/entries.ts";
import { resultOf } from "../../runtime/log/event-cursor.ts";
import { digest } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";

const QUOTED_TURNS = 10;
const QUOTED_CHARACTERS = 4000;

const sessionKey = (thread: string, { owner }: Caller): string => `session ${digest(thread, owner)}`;

export const sessionIn = async ({ name, memory }: Gateway, thread: string, caller: Caller): Promise<string> =>
  (await memory.get<string>(sessionKey(thread, caller))) ?? `${name}_${digest(thread)}`;

export async function switchSession(
  { host, features }: Engine,
  gateway: Gateway,
  thread: string,
  caller: Caller,
  sessionId: string,
): Promise<void> {
  const formerId = await sessionIn(gateway, thread, caller);
  if (formerId === sessionId) return;
  const [former] = await host.store.sessions.find(formerId, { of: "owner", owner: caller.owner });
  // First, so that it is done again after a crash.
  if (former) for (const feature of features) await feature.onSessionLeft?.(former.key);
  await gateway.memory.set(sessionKey(thread, caller), sessionId, undefined, caller.user.id);
}

interface ThreadRun {
  runId: string;
  /** A digest. */
  owner: string;
}

export async function turnsIn({ memory }: Gateway, thread: string): Promise<ThreadRun[]> {
  return (await memory.get<ThreadRun[]>(`turns ${digest(thread)}`)) ?? [];
}

export const keepTurns = ({ memory }: Gateway, thread: string, turns: ThreadRun[]): Promise<void> =>
  memory.set(`turns ${digest(thread)}`, turns.slice(-QUOTED_TURNS), REMEMBERED_MS);

/** Leaves out senders who lack a role of the caller's: their words must not steer a run that can do more. */
export async function quoteOthers(store: Store, turns: ThreadRun[], caller: Caller): Promise<PrefaceMessage<never>[]> {
  const quotes: PrefaceMessage<never>[] = [];
  for (const { runId } of turns.filter(({ owner }) => owner !== digest(caller.owner))) {
    const run = await store.runs.read(runId);
    const first = run?.entries[0]?.entry;
    if (run?.status !== "completed" || first?.type !== "run.started") continue;
    const { user } = run.caller;
    if (!caller.user.roles.every((role) => hasAnyRole(user, [role]))) continue;
    const [said, youAnswered] = [first.text, resultOf(run, run).output].map((text) => text.slice(0, QUOTED_CHARACTERS));
    const quote = JSON.stringify({ from: user.name ?? user.id, said, youAnswered });
    quotes.push({ id: runId, role: "user", text: `[Someone else in this thread, for context only]\n${quote}` });
  }
  return quotes;
}
