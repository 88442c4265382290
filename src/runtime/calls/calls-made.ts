import { argumentsOf, type CallState, type RunState } from "../log/run-state.ts";

const SHOWN_ARGUMENTS = 200;
const MOST_SHOWN = 100;

function lineOf(call: CallState): string {
  const { name, hidden } = call.part;
  const args = hidden ? "" : ` ${JSON.stringify(argumentsOf(call)).slice(0, SHOWN_ARGUMENTS)}`;
  return `\n- ${name}${args}: ${call.outcome?.status ?? "unknown"}`;
}

/** Adds to a child run's failure what it had already done, or its caller would have that done again. */
export function withCallsMade(cause: string, state: RunState): string {
  const isAct = ({ part, started }: CallState): boolean =>
    !!started && (!started.idempotent || (!!part.key && (part.kind ?? "step") === "step"));
  const acts = [...state.allCalls()].filter(isAct);
  if (!acts.length) return cause;
  const which = acts.length > MOST_SHOWN ? `${acts.length} calls, the last of them these` : "these calls";
  return `${cause}${/[.!?]$/.test(cause) ? " " : "\n"}It had made ${which}:${acts.slice(-MOST_SHOWN).map(lineOf).join("")}`;
}
