// What staff may do, over HTTP and in the library alike.
import { hash } from "node:crypto";
import type { HandedSession, Handover, HandoverPage, ReplyReceipt } from "../../core/api/handover.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { checkId, invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { oneLine } from "../../core/text/one-line.ts";
import { readPage } from "../../engine/pages.ts";
import { checkMessageSize } from "../../engine/runs/message-size.ts";
import { ambiguousSession, describeSession } from "../../engine/sessions.ts";
import {
  type Caller,
  hasAnyRole,
  isAdmin,
  isLocal,
  type Reach,
  reachOf,
  sourceOfOwner,
} from "../../runtime/access/rules.ts";
import { withheld } from "../../runtime/calls/hooks/screen-content.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { handoverOf, isOverdue, type Parts } from "./ending.ts";
import { staffView } from "./staff-view.ts";
import type { StoredHandover } from "./store.ts";
import { type NewTurn, stateOf, storeTurn } from "./turns.ts";

export interface Named {
  sessionId: string;
  owner?: string;
}

export type HandedStream = Omit<HandedSession, "messages" | "runs"> & ReturnType<typeof staffView>;

const LONGEST_NAME = 80;

const notHandedOver = (): Error => notFound("session, or it is not handed over to you");

const takenBy = ({ taker }: StoredHandover): Error =>
  new AgentfoldError("already-taken", `${taker?.name} has taken this session.`);

const isoOf = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time).toISOString();

/** What the user is shown. A provider's id for a person means nothing to them, and may be an address. */
const nameOf = ({ user, owner }: Caller): string =>
  oneLine(user.name ?? (sourceOfOwner(owner) === "token" ? user.id : "A person"))
    .slice(0, LONGEST_NAME)
    .toWellFormed();

export class Staff {
  readonly #parts: Parts;
  readonly #caller: Caller;
  /** Undefined for someone who is not of the staff. */
  readonly #reach: Reach | undefined;

  constructor(parts: Parts, roles: string[], caller: Caller) {
    const { user } = caller;
    this.#parts = parts;
    this.#caller = caller;
    if (isAdmin(user)) this.#reach = reachOf(caller);
    else if (hasAnyRole(user, roles)) this.#reach = { of: "tenant", tenant: user.tenant ?? "" };
  }

  async list({ limit = 50, cursor = "0." }: { limit?: number; cursor?: string }): Promise<HandoverPage> {
    const [, time, id = ""] = /^(\d{1,15})\.([\w-]*)$/.exec(cursor) ?? [];
    if (!time) throw invalidRequest("The cursor is not valid.");
    const { items, ...more } = await readPage(
      limit,
      async (count) => (this.#reach ? this.#parts.handovers.list(this.#reach, [Number(time), id], count) : []),
      (last) => `${last.handedAt}.${last.id}`,
    );
    return { handovers: items.filter((each) => this.#isFor(each)).map((each) => this.#describe(each)), ...more };
  }

  async find({ sessionId, owner }: Named): Promise<StoredHandover> {
    checkId("sessionId", sessionId);
    const named = this.#reach ? await this.#parts.handovers.named(this.#reach, sessionId) : [];
    const [found, another] = named.filter(
      (each) => this.#isFor(each) && (owner ?? each.session.owner) === each.session.owner,
    );
    if (!found) throw notHandedOver();
    if (!another) return found;
    throw ambiguousSession();
  }

  read(found: StoredHandover, after?: number): HandedStream {
    const { session } = found;
    const said = staffView(this.#parts.engine.host.store.log, session.key, after);
    return { ...describeSession(session), handover: this.#describe(found), ...said };
  }

  /** The user who has attached this file to a message of a session that is handed over, if any has. */
  async senderOf(fileId: string): Promise<Caller | undefined> {
    const { handovers } = this.#parts;
    const holding = this.#reach && /^\w+$/.test(fileId) ? await handovers.withFile(this.#reach, fileId) : [];
    for (const found of holding.filter((each) => this.#isFor(each)))
      for await (const { files } of this.read(found).messages)
        if (files.some(({ id }) => id === fileId)) return (await this.#runOf(found)).caller;
    return undefined;
  }

  async reply(named: Named, given: string, key?: string): Promise<ReplyReceipt> {
    const { engine, handovers } = this.#parts;
    if (typeof given !== "string" || !given.trim()) throw invalidRequest("The reply is empty.");
    checkMessageSize("The reply", engine.host.limits, given);
    checkId("The idempotency key", key);
    const found = await this.find(named);
    const text = given.toWellFormed();
    const { asTold, consulted } = await this.#screen(found, text);
    const { owner } = this.#caller;
    const taken = await handovers.take(found, { owner, name: nameOf(this.#caller) });
    if (!taken?.taker || taken.end) throw notHandedOver();
    if (taken.taker.owner !== owner) throw takenBy(taken);
    const run = await storeTurn(engine, taken, {
      brief: { is: "reply", name: taken.taker.name, text, asTold },
      // Keys are told apart by the run's owner, which is the user.
      idempotencyKey: key && `reply ${hash("sha256", JSON.stringify([taken.id, owner, key]))}`,
      consulted,
    });
    return { runId: run.id, ...((await engine.runs.answer(run)).status === "queued" && { isQueued: true }) };
  }

  /** An admin may also release a session that somebody else has taken. */
  async release(named: Named): Promise<void> {
    const { engine, handovers } = this.#parts;
    const { user, owner } = this.#caller;
    const isFree = ({ taker }: StoredHandover): boolean => !taker || taker.owner === owner || isAdmin(user);
    const ended = await handovers.end(await this.find(named), "released", isFree);
    if (!ended) throw notHandedOver();
    if (!ended.end) throw takenBy(ended);
    await handoverOf(this.#parts, ended.session.key);
    const closing = await engine.host.store.runs.record(ended.end.runId);
    if (closing) await engine.runs.answer(closing);
  }

  /** Nobody is staff for a session of their own, except a developer who tries it out alone. */
  #isFor(found: StoredHandover): boolean {
    return !isOverdue(found) && (found.session.owner !== this.#caller.owner || isLocal(this.#caller));
  }

  #describe(found: StoredHandover): Handover {
    const { session, details, handedAt, waitingSince, dueAt, taker } = found;
    return {
      ...{ sessionId: session.id, owner: session.owner, title: session.title, ...details },
      ...stateOf(found),
      handedAt: new Date(handedAt).toISOString(),
      waitingSince: isoOf(waitingSince),
      expiresAt: isoOf(dueAt),
      isMine: taker?.owner === this.#caller.owner || undefined,
    };
  }

  async #runOf({ run }: StoredHandover): Promise<RunRecord> {
    const record = await this.#parts.engine.host.store.runs.record(run);
    if (!record) throw notHandedOver();
    return record;
  }

  /** A guard decides what the model reads. It does not keep a person's words from the user, even if it fails. */
  async #screen(found: StoredHandover, text: string): Promise<Pick<NewTurn, "consulted"> & { asTold: string }> {
    const { host } = this.#parts.engine;
    if (!host.hooks.has("beforeContent")) return { asTold: text };
    const { screeningFor } = await import("../../engine/runs/screen-request.ts");
    const { screen, consulted } = await screeningFor(host, await this.#runOf(found));
    const asTold = await screen({ source: "message", text })
      .catch(withheld("The reply"))
      .catch(() => "[The reply is withheld.]");
    return { asTold, consulted };
  }
}
