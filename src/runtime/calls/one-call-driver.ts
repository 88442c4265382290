import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { resultText } from "../log/entries.ts";
import { CANCELLED, type Driver, failure } from "./driver.ts";
import type { CallingRun } from "./stored-call.ts";

const CODES = { error: "tool-failed", rejected: "tool-rejected", unknown: "outcome-unknown" } satisfies Record<
  string,
  ErrorCode
>;

/** Drives a run that code has started with a tool and its arguments, and no model. */
export const oneCallDriver = (calling: CallingRun): Driver => ({
  toolFor: ({ name }) => calling.host.toolbox.findEvenHidden(name, calling.run.caller.user),
  async advance() {
    const { journal } = calling;
    const { request, calls, open, isCancelled } = journal.state;
    if (open.size) return "idle";
    if (isCancelled) return CANCELLED;
    const call = calls.values().next().value;
    if (!call?.outcome) {
      // From the run's, so that it is the same if a power cut loses this entry.
      const id = calling.run.id.replace(/^run/, "call");
      journal.record({ type: "call.opened", call: { name: "", arguments: {}, ...request.call, id } });
      return "idle";
    }
    const { status, result } = call.outcome;
    if (status === "ok") return { type: "run.ended", status: "completed", data: result };
    const failedAt = call.child?.state.request.replays ? { callId: call.part.id, seen: 1 } : undefined;
    return { ...failure({ code: CODES[status], message: resultText(result) }), failedAt };
  },
});
