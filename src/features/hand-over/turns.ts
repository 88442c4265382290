// What staff say, and the end of a handover, are turns of the session. So they keep their order, outlast a crash and reach
// every surface as any other turn does.
import type { Author, HandoverState } from "../../core/api/run.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Consulted, RunEnded } from "../../runtime/log/entries.ts";
import type { ModelRun } from "../../runtime/model/model-run.ts";
import { answerStep } from "../../runtime/model/to-step.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import type { Outcome, StoredHandover } from "./store.ts";

export const DRIVER = "hand-over";

export const COMPLETED: RunEnded = { type: "run.ended", status: "completed" };

export type Brief =
  /** `asTold` is what `beforeContent` has left of the text, for the model. */
  | { is: "reply"; name: string; text: string; asTold: string }
  | { is: "end"; outcome: Outcome }
  /** The model answers what the user wrote while nobody came. */
  | { is: "catch-up" };

export interface NewTurn {
  id?: string;
  brief: Brief;
  idempotencyKey?: string;
  consulted?: Consulted[];
}

const LONGEST_TITLE = 300;

const ENDINGS: Record<Outcome, string> = {
  released: "Handed back",
  expired: "Nobody answered in time",
  left: "The user ended the handover",
};

function titleOf(brief: Brief): string {
  if (brief.is === "reply") return `Reply by ${brief.name}: ${brief.text}`.slice(0, LONGEST_TITLE).toWellFormed();
  return brief.is === "end" ? ENDINGS[brief.outcome] : "Answer to what was written to staff";
}

/** The turn is the user's, as all of the session's are. Throws `not-found` if the session has been deleted. */
export async function storeTurn(
  { host, runs }: Engine,
  { run }: StoredHandover,
  { id, brief, idempotencyKey, consulted }: NewTurn,
): Promise<RunRecord> {
  const latest = await host.store.runs.record(run);
  if (!latest) throw notFound("session");
  const { session, sessionId, caller } = latest;
  const isFromOthers = brief.is === "reply" || undefined;
  return runs.store({
    ...{ id, session, sessionId, caller, agent: host.settings.name, idempotencyKey },
    request: { text: "", title: titleOf(brief), driver: DRIVER, brief, consulted, isPatient: true, isFromOthers },
    uploads: [],
    isBackground: false,
    isAside: true,
  });
}

/** Logs words for the user that no model has written. */
export function say(active: ModelRun, author: Author, text: string, asTold?: string): void {
  active.journal.record({ ...answerStep(active, text), provider: author.type, isAside: true, author, asTold });
}

export const stateOf = ({ end, taker }: StoredHandover): HandoverState =>
  end ? { status: end.outcome } : taker ? { status: "taken", staff: taker.name } : { status: "waiting" };

export function label({ journal }: ModelRun, handover: HandoverState): void {
  journal.record({ type: "directive", labels: { handover } });
}
