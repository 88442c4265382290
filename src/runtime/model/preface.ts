import type { PrefaceMessage } from "../log/entries.ts";
import type { Message } from "./model.ts";

const FROM_CLIENT = "[From the user's application]\n";
// Some providers refuse a conversation that the assistant opens.
const OPENING: Message = { role: "user", text: "[The conversation starts.]" };

function toMessage({ role, text, files }: PrefaceMessage): Message {
  if (role === "assistant") return { role, provider: "client", model: "", parts: [{ type: "text", text }] };
  return { role: "user", text: role === "system" ? FROM_CLIENT + text : text, files };
}

/**
 * A client's history counts only in a conversation that has none. Otherwise what counts is what is new to it:
 * system text that has changed, and messages of the user's that come after the last answer.
 */
export function prefaceToSay(
  preface: PrefaceMessage[],
  earlier: readonly Message[],
  knownIds: ReadonlySet<string | undefined>,
): Message[] {
  const lastAnswer = preface.findLastIndex(({ role }) => role === "assistant");
  const lastSystem = earlier.findLast((message) => message.role === "user" && message.text.startsWith(FROM_CLIENT));
  const isNew = ({ id, role, text }: PrefaceMessage, index: number): boolean =>
    role === "system"
      ? lastSystem?.role !== "user" || lastSystem.text !== FROM_CLIENT + text
      : index > lastAnswer && id !== undefined
        ? !knownIds.has(id)
        : !earlier.length;
  const messages = preface
    .filter((message, index) => isNew(message, index) && (message.text.trim() || message.files))
    .map(toMessage);
  return messages[0]?.role === "assistant" ? [OPENING, ...messages] : messages;
}
