import { distinctSources } from "../../core/api/sources.ts";
import { NO_USAGE } from "../../core/api/usage.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import { newId } from "../../core/system/ids.ts";
import type { CallPart, Step, StepPart } from "../log/entries.ts";
import { costOf, type Model, type ModelReply, type RawCall } from "./model.ts";
import type { ModelRun } from "./model-run.ts";

export type Trace = Pick<Step, "took" | "sent">;

/** Several times what any model can write in one reply. */
const LONGEST_ARGUMENTS = 8 * 1024 * 1024;

function readCall(raw: RawCall, isCutOff: boolean, takenIds: (id: string) => boolean): CallPart {
  const isEmpty = raw.json.trim() === "";
  const refusal = raw.json.length > LONGEST_ARGUMENTS ? `is longer than ${LONGEST_ARGUMENTS} characters` : raw.problem;
  let read = refusal ? { problem: refusal } : readJson(isEmpty && !isCutOff ? "{}" : raw.json);
  if (typeof read.value === "string") read = readJson(read.value);
  const value = read.problem ? undefined : (read.value ?? {});
  const problem = read.problem ?? (isRecord(value) ? undefined : "is not an object");
  const cause = isCutOff ? " Your reply reached its output limit. Write less in one call, or split the work." : "";
  return {
    type: "call",
    id: newId("call"),
    wireId: raw.wireId && !takenIds(raw.wireId) ? raw.wireId : undefined,
    name: raw.name,
    arguments: isRecord(value) ? (toJson(value) as Record<string, unknown>) : {},
    problem: problem && `The call was not run: the JSON of its arguments ${problem}.${cause}`,
    data: raw.data,
  };
}

export function toStep(
  { host, epoch, journal, conversation }: ModelRun,
  model: Model,
  { parts, usage, stoppedBy, sources, refusal: reason }: ModelReply,
  trace: Trace,
): Step {
  const inThisStep = new Set<string>();
  const isTaken = (id: string): boolean => conversation.wireIds.has(id) || inThisStep.size === inThisStep.add(id).size;
  const stored = parts.flatMap((part, index): StepPart[] => {
    if (part.type !== "call") return [{ ...part, text: part.text.toWellFormed() }];
    const isCutOff = stoppedBy === "length" && index === parts.length - 1;
    return journal.state.isOutOfSteps || stoppedBy === "filter" ? [] : [readCall(part, isCutOff, isTaken)];
  });
  const { provider, name } = model;
  const cost = costOf(model, usage);
  const refusal = reason && host.secrets.mask(reason).toWellFormed();
  return {
    type: "step",
    parts: stored,
    provider,
    model: name,
    attempt: epoch,
    usage,
    cost,
    stoppedBy,
    refusal,
    sources: stoppedBy !== "filter" && sources?.length ? distinctSources(sources) : undefined,
    ...trace,
  };
}

/** A step that something gave in the model's place. */
export const answerStep = ({ epoch }: ModelRun, text: string): Step => ({
  type: "step",
  parts: [{ type: "text", text: text.toWellFormed() }],
  provider: "interceptor",
  model: "",
  attempt: epoch,
  usage: NO_USAGE,
});
