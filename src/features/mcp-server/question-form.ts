import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import type { Decision, PendingApproval } from "../../core/api/run.ts";
import { type AnswerField, fieldsOf, hintOf, labelOf, readField } from "../../core/text/answer-form.ts";
import type { Asked } from "./asked-forms.ts";
import type { Call } from "./open-calls.ts";

/** A form of this protocol is flat, so lists and objects are typed as text. */
function controlOf(field: AnswerField): object {
  const { name: title = "Answer", takes, choices, description } = field;
  if (takes === "number") return { type: "number", title, description };
  if (takes !== "choice")
    return { type: "string", title, description: takes === "text" && !field.format ? description : hintOf(field) };
  if (choices.every((choice) => typeof choice === "boolean")) return { type: "boolean", title, description };
  return { type: "string", title, description, enum: choices.map(labelOf) };
}

const keyOf = ({ name = "answer" }: AnswerField): string => name;

/** Resolves to undefined if nobody answered. */
export async function askQuestion(call: Call, pending: PendingApproval, asked: Asked): Promise<Decision | undefined> {
  const { question, options } = pending.arguments as { question: string; options?: string[] };
  const description = options?.length ? `For example: ${options.join(", ")}` : undefined;
  const fields = fieldsOf(pending.answerSchema ?? { type: "string", description });
  const requestedSchema = {
    type: "object",
    properties: Object.fromEntries(fields.map((field) => [keyOf(field), controlOf(field)])),
    required: fields.filter(({ isRequired }) => isRequired).map(keyOf),
  } as ElicitRequestFormParams["requestedSchema"];
  const { action, content = {} } = await call.ask({ message: question, requestedSchema }, asked);
  if (action !== "accept") return action === "decline" ? { decision: "reject" } : undefined;
  const entries = fields.flatMap((field): [string, unknown][] => {
    const given = content?.[keyOf(field)];
    return given === undefined ? [] : [[keyOf(field), typeof given === "string" ? readField(field, given) : given]];
  });
  const answer = fields[0]?.name === undefined ? entries[0]?.[1] : Object.fromEntries(entries);
  return answer === undefined || (!pending.answerSchema && typeof answer !== "string")
    ? undefined
    : { decision: "approve", answer };
}
