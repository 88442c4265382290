// Two refusals would meet every later request of a session. Each is answered by sending the history in another form.
import type { StepPart } from "../runtime/log/entries.ts";
import { type Message, type Model, ModelError, type ModelReply, type ModelRequest } from "../runtime/model/model.ts";
import { memoised } from "./history.ts";

// Claude binds its thinking to all that came before it, which a compaction, another tool or new instructions change.
// The others bind theirs to an account or a region.
const STALE_REASONING =
  /invalid .?signature.? in .?thinking|thinking.{0,60}cannot be modified|encrypted.content.{0,80}could not be (verified|decrypted)|could not decrypt|(corrupted|invalid) thought.signature|thought.signature is not valid/i;
// The chat templates of Gemma and Mistral, on a server of one's own.
const STRICT_TURNS = /roles must alternate/i;

/** Opens a reply that was made without the reasoning before it. Being in the log, it outlasts a restart. */
const FRESH_START = { type: "reasoning", text: "", data: { isFreshStart: true } } as const;
const FILLER: Message = { role: "assistant", provider: "", model: "", parts: [{ type: "text", text: "…" }] };

const withParts = (change: (parts: StepPart[]) => StepPart[]): ((message: Message) => Message) =>
  memoised((message) => (message.role === "assistant" ? { ...message, parts: change(message.parts) } : message));

const withoutReasoning = withParts((parts) =>
  parts.flatMap((part) => (part.type === "reasoning" ? [] : { ...part, data: undefined })),
);
const withoutMark = withParts((parts) => parts.slice(1));

const isFreshStart = (message: Message): boolean =>
  message.role === "assistant" && !!message.parts[0]?.data?.isFreshStart;

/** Later reasoning is bound to the history without the earlier, so it stays valid only if that stays out. */
function sinceFreshStart(messages: readonly Message[]): readonly Message[] {
  const start = messages.findLastIndex(isFreshStart);
  if (start < 0) return messages;
  return messages.map((message, at) =>
    at < start ? withoutReasoning(message) : at > start ? message : withoutMark(message),
  );
}

function alternating(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (last?.role === "user" && message.role === "user") {
      const files = [...(last.files ?? []), ...(message.files ?? [])];
      turns.splice(-1, 1, { role: "user", text: `${last.text}\n\n${message.text}`, files });
    } else if (last?.role === "assistant" && message.role === "assistant") {
      turns.splice(-1, 1, { ...message, parts: [...last.parts, { type: "text", text: "\n\n" }, ...message.parts] });
    } else turns.push(...(last?.role === "tool" && message.role === "user" ? [FILLER] : []), message);
  }
  return turns;
}

const says = (error: unknown, words: RegExp): boolean => error instanceof ModelError && words.test(error.message);

export function withMendedHistory(model: Model): Model {
  let takesStrictTurns = false;
  async function send(request: ModelRequest, messages: readonly Message[]): Promise<ModelReply> {
    if (takesStrictTurns) return model.generate({ ...request, messages: alternating(messages) });
    try {
      return await model.generate({ ...request, messages });
    } catch (error) {
      if (!says(error, STRICT_TURNS)) throw error;
      takesStrictTurns = true;
      return send(request, messages);
    }
  }
  return {
    ...model,
    async generate(request) {
      try {
        return await send(request, sinceFreshStart(request.messages));
      } catch (error) {
        if (!says(error, STALE_REASONING)) throw error;
        const reply = await send(request, request.messages.map(withoutReasoning));
        return { ...reply, parts: [FRESH_START, ...reply.parts] };
      }
    },
  };
}
