import type { RunError } from "../../core/api/run.ts";
import { asParsed } from "../../core/json/as-parsed.ts";
import { failure, Postponed } from "../calls/driver.ts";
import type { ChildOptions } from "../calls/run-port.ts";
import { type Entry, textOf } from "../log/entries.ts";
import type { Journal } from "../log/journal.ts";
import type { RunState } from "../log/run-state.ts";
import type { OutputParser } from "./output-parser.ts";
import { readOutput } from "./output-schema.ts";

const OUTPUT_RETRIES = 2;
/** How long an answer is left for the process that has its schema's code, and how soon that may take it. */
const [CODE_WAIT_MS, LOOK_AGAIN_MS] = [10_000, 50];

const UNCHECKED: RunError = {
  code: "output-unchecked",
  message:
    "The answer is stored, but no running process has the code of its outputSchema to check it. Pass the schema again to wait or retry, or with the same idempotencyKey.",
};

// llama.cpp and others report a full window in the same way.
export const OUTPUT_LIMIT: RunError = {
  code: "output-limit",
  message:
    "The model reached its output limit. Raise params.maxOutputTokens, or set contextWindow if the model's window is full.",
};

export const STEP_LIMIT_NOTICE: Entry = {
  type: "notice",
  reason: "step-limit",
  text: "[You have used all the steps of this turn and can call no more tools. Say what you found and what is left.]",
};

function shortfallOf({ isOutOfSteps, lastStep }: RunState, stepLimit: number): RunError | undefined {
  if (isOutOfSteps)
    return { code: "step-limit", message: `The run reached its limit of ${stepLimit} steps (limits.steps).` };
  if (lastStep?.stoppedBy === "filter") {
    return {
      code: "content-filter",
      message: `The model or the provider's content filter refused to answer${lastStep.refusal ? `: ${lastStep.refusal}` : "."}`,
    };
  }
  return lastStep?.stoppedBy === "length" ? OUTPUT_LIMIT : undefined;
}

/** Judges the model's last word: the run's end, or a notice that makes the model try again. */
export async function judgeAnswer(
  { state, entries }: Journal,
  stepLimit: number,
  given?: OutputParser,
  problemWith?: ChildOptions["problemWith"],
): Promise<Entry> {
  const text = textOf(state.lastStep?.parts ?? []);
  const error = shortfallOf(state, stepLimit);
  if (error && !text.trim()) return failure(error);
  const { outputSchema, outputParser } = state.request;
  if (!outputSchema) return { type: "run.ended", status: "completed", error };
  let { value, problem } = await readOutput(text, problemWith ? {} : outputSchema);
  problem ??= await problemWith?.(value);
  if (outputParser && !problem) {
    if (given?.isOf(state.request)) ({ value, problem } = await given.parse(value));
    else if (outputParser === "plain") value = asParsed(value, outputSchema);
    else if (Date.now() < (entries.at(-1)?.at ?? 0) + CODE_WAIT_MS) throw new Postponed(Date.now() + LOOK_AGAIN_MS);
    else return failure(UNCHECKED);
  }
  if (!problem) return { type: "run.ended", status: "completed", error, data: value };
  if (error || state.invalidOutputs >= OUTPUT_RETRIES) {
    return failure(error ?? { code: "invalid-output", message: `The answer does not fit outputSchema: ${problem}.` });
  }
  const retry = `[That answer does not fit the schema: ${problem}. Answer again with only the corrected JSON.]`;
  return { type: "notice", reason: "invalid-output", text: retry };
}
