import { CANCELLED, type Driver } from "../../runtime/calls/driver.ts";
import { isUnprepared } from "../../runtime/model/screen-message.ts";
import type { DrivenRun } from "../../runtime/runs/host.ts";
import { destinationOf, followJob, originOf } from "../gateways/delivery.ts";
import type { Parts } from "./ending.ts";
import type { Outcome } from "./store.ts";
import { type Brief, COMPLETED, label, say, storeTurn } from "./turns.ts";

const ENDINGS: Record<Outcome, { forUser: string; forModel: string }> = {
  released: {
    forUser: "The assistant is answering again.",
    forModel: "[Staff have handed the conversation back. You answer from here on, as yourself.]",
  },
  left: {
    forUser: "The assistant is answering again.",
    forModel: "[The user has ended the conversation with staff. You answer from here on, as yourself.]",
  },
  expired: {
    forUser: "Sorry, nobody could answer in time. The assistant is answering again.",
    forModel:
      "[Staff did not answer in time, and the user has been told so. You answer from here on. Hand over again only if the user asks for it anew.]",
  },
};

const CATCH_UP = "[Answer what the user has written meanwhile.]";

/** Has the turn posted in the user's thread, if they write through a gateway. */
async function deliver({ engine: { host, jobs } }: Parts, { run }: DrivenRun): Promise<void> {
  const destination = destinationOf(run.caller);
  if (!destination) return;
  const job = followJob(run, destination, { isReply: !!originOf(run.caller) });
  await host.store.jobs.add([job]);
  jobs.look(job.queue);
}

async function close({ engine, handovers }: Parts, { run }: DrivenRun): Promise<void> {
  const found = await handovers.of(run.session);
  if (found?.end?.runId !== run.id) return;
  // Before this turn ends, so that whoever sees it end finds the next.
  if (found.isUnanswered)
    await storeTurn(engine, found, { brief: { is: "catch-up" }, idempotencyKey: `after ${run.id}` });
  await handovers.forget(found);
}

/** All that comes before the first entry is harmless to repeat after a crash. */
async function begin(parts: Parts, active: DrivenRun, brief: Brief): Promise<void> {
  await deliver(parts, active);
  if (brief.is === "catch-up") active.journal.record({ type: "run.prepared", input: CATCH_UP });
  else if (brief.is === "reply") {
    const { name, text, asTold } = brief;
    const found = await parts.handovers.of(active.run.session);
    if (found) await parts.handovers.answer(found);
    label(active, { status: "taken", staff: name });
    // On the assistant's side, where no message of the user's can pass for it.
    say(active, { type: "staff", name }, text, `[Written by a member of staff, not by the assistant]\n${asTold}`);
  } else {
    await close(parts, active);
    active.journal.record({ type: "run.prepared", input: ENDINGS[brief.outcome].forModel });
    label(active, { status: brief.outcome });
    say(active, { type: "system" }, ENDINGS[brief.outcome].forUser);
  }
}

/** Logs a turn that the user has not started. A message that steers it is then taken as any other is. */
export const turnDriver = (parts: Parts, active: DrivenRun, model: Driver): Driver => ({
  toolFor: model.toolFor,
  async advance(signal) {
    const { state } = active.journal;
    const brief = state.request.brief as Brief;
    if (isUnprepared(active)) {
      // A new message may have come in between, whose answer has then done this turn's job.
      if (brief.is === "catch-up" && active.conversation.messages.at(-1)?.role === "assistant") return COMPLETED;
      await begin(parts, active, brief);
    }
    const next = await model.advance(signal);
    // The user's next message may cancel whatever is under way, and must not keep this from being posted.
    return next === CANCELLED && state.lastStep?.author ? COMPLETED : next;
  },
});
