import { sizeOf } from "../../core/json/size-of.ts";
import { ByteBudget, type Hold, SMALL_BYTES } from "../../core/system/byte-budget.ts";
import { filesOf, type Logged } from "../log/entries.ts";
import type { Conversation } from "../model/conversation.ts";
import { MOST_WEIGHT, mediaAmong } from "../model/shed.ts";
import { sum } from "../model/weights.ts";
import type { LogStore } from "../store/log-store.ts";
import type { InboxItem, Lease } from "../store/store.ts";

/** A run holds its text several times over: as entries, in its provider's form, and as a request. */
const budget = new ByteBudget(1 / 10);
/** Cancelled runs need memory only for a moment, so they wait for each other and for no run that goes on. */
const budgetForEnding = new ByteBudget(1 / 20);

export const isSmall = (value: unknown): boolean => sizeOf(value, SMALL_BYTES) < SMALL_BYTES;

const bytesOf = ({ weight, fileBytes }: Conversation): number => weight + fileBytes;

const bytesOfStart = ({ entry }: Logged): number =>
  sizeOf(entry) + (entry.type === "run.started" ? sum(mediaAmong(filesOf(entry)), ({ size }) => size) : 0);

/** The memory that a run may fill while this process works on it. Each wait rejects once `signal` is aborted. */
export class RunRoom {
  readonly #lease: Lease;
  readonly #signal: AbortSignal;
  #hold: Hold;
  #wait: AbortController | undefined;
  #isCancelled = false;
  #bytes = 0;
  #counted = 0;

  constructor(lease: Lease, signal: AbortSignal) {
    this.#lease = lease;
    this.#hold = budget.hold(lease.run.caller.owner);
    this.#signal = signal;
    for (const item of lease.inbox) this.notice(item);
  }

  /** Call it for what arrives before the run's loop is there. */
  notice({ entry }: InboxItem): void {
    if (entry.type !== "cancelled" || this.#isCancelled) return;
    this.#isCancelled = true;
    this.#wait?.abort();
    this.leave();
    this.#hold = budgetForEnding.hold(this.#lease.run.caller.owner);
  }

  /** Resolves when the log may be read. A run that has to wait lets go of what its lease brought along. */
  async enter(log: LogStore, kept: Conversation | undefined): Promise<void> {
    const lease = this.#lease;
    const [after, upTo] = [kept?.position ?? 0, (lease.started?.position ?? Number.MAX_SAFE_INTEGER) - 1];
    const unread = after < upTo ? await log.bytes(lease.session, { after, upTo }) : 0;
    const own = lease.started ? bytesOfStart(lease.started) : await log.bytesOfRun(lease.run.id);
    const earlier = (kept ? bytesOf(kept) : 0) + Math.max(0, unread - (lease.started ? 0 : own));
    const waiting = this.#take(own + Math.min(earlier, MOST_WEIGHT));
    if (!waiting) return;
    if (!isSmall(lease.started)) lease.started = undefined;
    // The next commit brings them back.
    lease.inbox = lease.inbox.filter(isSmall);
    await waiting;
  }

  /** Only the conversation tells how much of the log is kept, and which files the model will be sent. */
  async settle(conversation: Conversation, entries: Logged[]): Promise<void> {
    const isSurprise = conversation.fileBytes > this.#bytes;
    this.#counted = entries.length;
    this.#bytes = Math.max(bytesOf(conversation), sizeOf(entries));
    if (isSurprise) await this.#take(this.#bytes);
    else this.#hold.set(this.#bytes);
  }

  /** Counts what the run has logged since. That holds back other runs, never this one. */
  grow(entries: readonly Logged[]): void {
    this.#hold.set((this.#bytes += sizeOf(entries.slice(this.#counted))));
    this.#counted = entries.length;
  }

  leave(): void {
    this.#hold.set(0);
  }

  #take(bytes: number): Promise<void> | undefined {
    const giveUp = (): AbortSignal => AbortSignal.any([this.#signal, (this.#wait = new AbortController()).signal]);
    return this.#hold.take((this.#bytes = bytes), giveUp)?.catch(() => {
      this.#signal.throwIfAborted();
      return this.#take(bytes);
    });
  }
}
