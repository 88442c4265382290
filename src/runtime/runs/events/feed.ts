import type { RunStatus } from "../../../core/api/run.ts";
import type { Logged, TextPart } from "../../log/entries.ts";
import type { Attempt, Progress, RunView } from "../../log/event-cursor.ts";
import type { RunRecord } from "../../store/store.ts";

/** Those who follow the feeds. */
export interface Audience {
  wake(session: RunRecord["session"], runId?: string): void;
  /** Hears of every entry that this process logs. */
  observer: ((feed: Feed, entries: Logged[]) => void) | undefined;
}

const KEPT_PROGRESS = 200;

/** A run as its followers see it while this process works on it. They read it; it buffers nothing for them. */
export class Feed {
  readonly run: RunRecord;
  readonly entries: Logged[];
  readonly progress: Progress[] = [];
  status: RunStatus = "running";
  attempt: Attempt | undefined;
  finalState: RunView["finalState"];
  /** Set while the store cannot be written. */
  stalledBy: Error | undefined;
  readonly #audience: Audience;
  #reports = 0;

  constructor(audience: Audience, run: RunRecord, entries: Logged[]) {
    this.#audience = audience;
    this.run = run;
    this.entries = entries;
  }

  beginAttempt(number: number): void {
    this.attempt = { number, text: "", reasoning: "", latest: undefined };
  }

  /** Followers look only when the caller is done, so deltas that arrive in one read from the provider travel together. */
  stream(type: TextPart["type"], text: string): void {
    if (!this.attempt || !text) return;
    this.attempt[type] += text;
    this.attempt.latest = { type, text };
    this.#audience.wake(this.run.session, this.run.id);
  }

  report(callId: string, message: string, origin?: Progress["origin"]): void {
    const after = this.entries.at(-1)?.position ?? 0;
    if (this.progress.push({ sequence: ++this.#reports, after, callId, message, origin }) > KEPT_PROGRESS)
      this.progress.shift();
    this.#audience.wake(this.run.session, this.run.id);
  }

  publish(entries: Logged[]): void {
    const last = entries.at(-1)?.entry;
    if (!last) return;
    this.entries.push(...entries);
    this.#audience.observer?.(this, entries);
    this.attempt = undefined;
    this.stalledBy = undefined;
    if (last.type === "run.ended") this.status = last.status;
    if (last.type === "run.waiting") this.status = "waiting";
    // Runs queued behind one that waits need to hear of it.
    this.#audience.wake(this.run.session, this.status === "waiting" ? undefined : this.run.id);
  }

  stall(error: Error): void {
    this.stalledBy = error;
    this.#audience.wake(this.run.session, this.run.id);
  }
}
