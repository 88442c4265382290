import { AgentfoldError, isAgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { toJson } from "../../../core/json/to-json.ts";

/** What a tool or a hook has returned, as JSON. Throws `unusable-result`, whose message is fit for the model. */
export function toResult(value: unknown, mostBytes: number, mask?: (text: string) => string): unknown {
  try {
    return toJson(value, mask, mostBytes);
  } catch (cause) {
    const isTooLarge = isAgentfoldError(cause) && cause.code === "too-large";
    const message = isTooLarge
      ? `The result is too large: ${cause.message} (limits.resultBytes). Return less, or attach it as a file.`
      : `The result cannot be turned into JSON: ${messageOf(cause)}`;
    throw new AgentfoldError("unusable-result", mask?.(message) ?? message, { cause });
  }
}
