// How other features reach people through a gateway. Both need only the store, so they work in any process.
// - `deliver(store, run, destination)`: post the run's approvals, questions and answer there, once.
// - `originOf(run.caller)`: the gateway thread in which the run was asked for, which is itself a destination.
import { createHash } from "node:crypto";
import type { NewJob } from "../../engine/store/jobs.ts";
import type { Store } from "../../engine/store/store.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";

export interface Destination {
  /** The base name of a file in `gateways/`, in lower case. */
  gateway: string;
  /** As the platform's page in the docs describes it: a channel, a chat, an address. */
  thread: string;
}

export interface Origin extends Destination {
  /** Whether nobody but the sender reads the thread. */
  isPrivate: boolean;
}

export interface Following {
  runId: string;
  thread: string;
  /** Set if the run answers a message in that thread. */
  isReply?: boolean;
  /** Set if its outcome reaches the thread in another way. */
  isOnlyForWaits?: boolean;
  /** Posted in place of anything of the run's. */
  notice?: string;
}

export const sourceOf = (gateway: string): string => `gateway.${gateway}`;

/** Undefined unless a gateway vouches for the caller. It stays true of a caller that is stored and used again. */
export function originOf({ user, owner }: Caller): Origin | undefined {
  const origin = user.attributes.origin as Origin | undefined;
  return origin && owner.startsWith(`${sourceOf(origin.gateway)}/`) ? origin : undefined;
}

/** Where the answers to a caller go: the thread that they wrote in, or that their schedule delivers to. */
export const destinationOf = (caller: Caller): Destination | undefined =>
  caller.owner.startsWith("schedule/") ? (caller.user.attributes.deliver as Destination | undefined) : originOf(caller);

/** Keys outlive a deleted user, so those of gateways hold no id or address in the clear. */
export const digest = (...parts: string[]): string =>
  createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);

const followKey = (runId: string, { gateway, thread }: Destination): string =>
  `follow ${digest(gateway, runId, thread)}`;

export function followJob(
  run: RunRecord,
  { gateway, thread }: Destination,
  manner: Pick<Following, "isReply" | "isOnlyForWaits"> = {},
): NewJob {
  const key = followKey(run.id, { gateway, thread });
  // A session's replies go out in the order of its runs.
  const lane = manner.isReply ? `follow ${run.session}` : key;
  const payload: Following = { runId: run.id, thread, ...manner };
  return { queue: `${gateway} follow`, lane, key, owner: run.caller.owner, payload };
}

/**
 * Durable, and idempotent for 30 days. The run may be queued, under way or over. A server does the sending, so from a
 * one-shot command it happens when one runs. An empty answer is not posted.
 */
export const deliver = (store: Store, run: RunRecord, destination: Destination): Promise<void> =>
  store.jobs.add([followJob(run, destination)]);

/** Posts `notice` once in the caller's thread, if there is one, after what `deliver` posts there of the run. */
export async function notifyAfter(store: Store, runId: string, caller: Caller, notice: string): Promise<void> {
  const origin = originOf(caller);
  if (!origin) return;
  const { gateway, thread } = origin;
  const lane = followKey(runId, { gateway, thread });
  const payload: Following = { runId, thread, notice };
  await store.jobs.add([{ queue: `${gateway} follow`, lane, key: `${lane} notice`, owner: caller.owner, payload }]);
}
