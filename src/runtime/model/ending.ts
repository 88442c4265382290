import type { RunError } from "../../core/api/run.ts";
import { failure } from "../calls/driver.ts";
import { type Entry, textOf } from "../log/entries.ts";
import type { RunState } from "../log/run-state.ts";
import { type Refine, readOutput } from "./output-schema.ts";

const OUTPUT_RETRIES = 2;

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
  if (lastStep?.stoppedBy !== "length") return undefined;
  // llama.cpp and others report a full window in the same way.
  const remedy = "Raise params.maxOutputTokens, or set contextWindow if the model's window is full.";
  return { code: "output-limit", message: `The model reached its output limit. ${remedy}` };
}

/** Judges the model's last word: the run's end, or a notice that makes the model try again. */
export async function judgeAnswer(state: RunState, stepLimit: number, refine?: Refine): Promise<Entry> {
  const text = textOf(state.lastStep?.parts ?? []);
  const error = shortfallOf(state, stepLimit);
  if (error && !text.trim()) return failure(error);
  const { outputSchema } = state.request;
  if (!outputSchema) return { type: "run.ended", status: "completed", error };
  const { value, problem } = await readOutput(text, outputSchema, refine);
  if (!problem) return { type: "run.ended", status: "completed", error, data: value };
  if (error || state.invalidOutputs >= OUTPUT_RETRIES) {
    return failure(error ?? { code: "invalid-output", message: `The answer does not fit outputSchema: ${problem}.` });
  }
  const retry = `[That answer does not fit the schema: ${problem}. Answer again with only the corrected JSON.]`;
  return { type: "notice", reason: "invalid-output", text: retry };
}
