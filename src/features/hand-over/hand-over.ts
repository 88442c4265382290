// The tool, and what happens in place of the model's steps once it has been called.
import type { RunError } from "../../core/api/run.ts";
import { BACKGROUND_SESSIONS } from "../../core/api/session.ts";
import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { takes } from "../../core/json/takes.ts";
import { runTool } from "../../loading/run-tool.ts";
import { failure } from "../../runtime/calls/driver.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { RunEnded } from "../../runtime/log/entries.ts";
import { argumentsOf, type CallState, type RunState } from "../../runtime/log/run-state.ts";
import type { ModelRun } from "../../runtime/model/model-run.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { handoverOf, type Parts } from "./ending.ts";
import { COMPLETED, label, say, stateOf } from "./turns.ts";

const NAME = "hand_over";
const LONGEST_SUMMARY = 2000;

const ASKED = "I have asked a person to take over. They can read this chat, and will answer here.";

const NO_DATA: RunError = {
  code: "handed-over",
  message: "The session is handed over to staff, so there is no answer that fits outputSchema. They have the message.",
};

const begin = ({ engine, handovers }: Parts, run: RunRecord, call: CallState): Promise<void> =>
  handovers.begin(run, call.part.id, engine.host.secrets.mask(String(argumentsOf(call).summary)));

export const handOverTool = (options: BuiltInOptions, parts: () => Parts): Tool =>
  runTool({
    ...options,
    name: NAME,
    description:
      "Hand the conversation to a person of the staff, when the user asks for one or you cannot help. This ends your turn, and the user is told. You are silent until staff hand it back.",
    inputSchema: takes({
      summary: {
        type: "string",
        minLength: 1,
        maxLength: LONGEST_SUMMARY,
        description: "What the user needs and what has been tried. Staff read the messages, but no tool's results.",
      },
    }),
    idempotent: true,
    async execute(_args, _context, site) {
      if (!site || site.run.sessionId.startsWith(BACKGROUND_SESSIONS))
        throw new Error("Only a session that a user writes in can be handed over.");
      // In a model's run it begins once the step's other calls have ended, since a reply would have to wait for those.
      if (site.wholeState.request.call) await begin(parts(), site.run, site.call);
      return "The conversation is handed over to staff.";
    },
  });

/** Also one that a workflow or a program has made. A subagent's tool of that name is its own. */
function callIn({ finished }: RunState): CallState | undefined {
  for (const call of finished) {
    if (call.part.name === NAME && !call.part.kind && call.outcome?.status === "ok") return call;
    const inner = call.child?.state.request.agent === undefined && call.child && callIn(call.child.state);
    if (inner) return inner;
  }
  return undefined;
}

/** Ends the run, with no word of the model's, if its session is with staff. */
export async function standIn(parts: Parts, active: ModelRun): Promise<RunEnded | undefined> {
  const { run, journal } = active;
  const { state } = journal;
  const call = callIn(state);
  if (call) {
    // Or a crash could leave a handover that the log knows nothing of.
    await journal.commit(true);
    await begin(parts, run, call);
  }
  let found = await handoverOf(parts, run.session);
  const hasWritten = !(call || state.request.brief) || journal.entries.some(({ entry }) => entry.type === "steered");
  if (found && hasWritten) found = await parts.handovers.hear(found, run.id);
  if (!found) return undefined;
  label(active, stateOf(found));
  if (call && !state.lastStep?.author) say(active, { type: "system" }, ASKED, ASKED);
  return state.request.outputSchema ? failure(NO_DATA) : COMPLETED;
}
