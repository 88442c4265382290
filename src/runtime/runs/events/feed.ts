import type { EventOrigin, RunStatus } from "../../../core/api/run.ts";
import type { Logged, TextPart } from "../../log/entries.ts";
import type { RunRecord } from "../../store/store.ts";
import type { Hub } from "./hub.ts";

/** What a model has streamed of a step that is not logged yet. */
export interface Attempt {
  number: number;
  text: string;
  reasoning: string;
}

export interface Progress {
  sequence: number;
  /** The log position that it came after. */
  after: number;
  callId: string;
  message: string;
  origin?: EventOrigin;
}

const KEPT_PROGRESS = 200;

/** A run as its followers see it while this process works on it. They read it; it buffers nothing for them. */
export class Feed {
  readonly run: RunRecord;
  readonly entries: Logged[];
  readonly progress: Progress[] = [];
  status: RunStatus = "running";
  attempt: Attempt | undefined;
  /** Set while the store cannot be written. */
  stalledBy: Error | undefined;
  readonly #hub: Hub;
  #reports = 0;

  constructor(hub: Hub, run: RunRecord, entries: Logged[]) {
    this.#hub = hub;
    this.run = run;
    this.entries = entries;
  }

  beginAttempt(number: number): void {
    this.attempt = { number, text: "", reasoning: "" };
  }

  stream(type: TextPart["type"], text: string): void {
    if (!this.attempt || !text) return;
    this.attempt[type] += text;
    this.#hub.wakeSoon(this.run);
  }

  report(callId: string, message: string, origin?: EventOrigin): void {
    const after = this.entries.at(-1)?.position ?? 0;
    if (this.progress.push({ sequence: ++this.#reports, after, callId, message, origin }) > KEPT_PROGRESS)
      this.progress.shift();
    this.#hub.wake(this.run.session, this.run.id);
  }

  publish(entries: Logged[]): void {
    const last = entries.at(-1)?.entry;
    if (!last) return;
    this.entries.push(...entries);
    this.#hub.observer?.(this, entries);
    this.attempt = undefined;
    this.stalledBy = undefined;
    if (last.type === "run.ended") this.status = last.status;
    if (last.type === "run.waiting") this.status = "waiting";
    // Runs queued behind one that waits need to hear of it.
    this.#hub.wake(this.run.session, this.status === "waiting" ? undefined : this.run.id);
  }

  stall(error: Error): void {
    this.stalledBy = error;
    this.#hub.wake(this.run.session, this.run.id);
  }
}
