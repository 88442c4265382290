import type { AgentClient } from "../../client/index.ts";
import { type HandoverState, hasEnded, type RunResult } from "../../core/api/run.ts";
import type { Session } from "../../core/api/session.ts";
import { unaskedTurnsAfter } from "../unasked-turns.ts";

export const STAFF_POLL_MS = 1500;

/** While a session is with staff, finds the turns that they add to it. */
export class StaffTurns {
  /** Set while it is. */
  handover: HandoverState | undefined;
  readonly #client: AgentClient;
  /** `from` is the last turn before those that may be news. */
  #watched: { sessionId: string; from?: string; after?: string } | undefined;
  readonly #seen = new Set<string>();

  constructor(client: AgentClient) {
    this.#client = client;
  }

  /** For a session that has just been shown whole. */
  resume(session: Session | undefined): void {
    this.handover = session?.handover;
    const from = session?.messages.at(-1)?.runId;
    this.#watched = session?.handover && { sessionId: session.id, from };
  }

  note({ runId, sessionId, handover }: RunResult): void {
    this.#seen.add(runId);
    if (this.#watched && this.#watched.sessionId !== sessionId) this.resume(undefined);
    if (!handover || this.#watched) return;
    this.handover = handover;
    this.#watched = { sessionId, from: runId };
  }

  /** The ids of the turns that have begun and that nobody has been shown, oldest first. */
  async news(): Promise<string[]> {
    const watched = this.#watched;
    // The server may be restarting.
    const session = await (watched &&
      this.#client.session(watched.sessionId, { after: watched.after }).catch(() => {}));
    if (!watched || !session || watched !== this.#watched) return [];
    const { runs, handover } = session;
    const unseen = unaskedTurnsAfter(session, watched.from).filter(({ runId }) => !this.#seen.has(runId));
    this.handover = handover;
    if (!unseen.length) {
      watched.after =
        runs.findLast(({ status, lastEventId }) => hasEnded(status) && lastEventId)?.lastEventId ?? watched.after;
      if (!handover) this.#watched = undefined;
    }
    return unseen.flatMap(({ runId, queued }) => (queued ? [] : runId));
  }
}
