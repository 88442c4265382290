// What holds for a reply in every format.
import type { Model, ModelReply, ModelRequest } from "../runtime/model/model.ts";
import { isCallAsText } from "./call-as-text.ts";
import { ThinkTags, withThoughtApart } from "./think-tags.ts";

function tidied(reply: ModelReply, request: ModelRequest): ModelReply {
  const parts = withThoughtApart(reply.parts, request);
  // What a filter stopped may be half a call, or the very thing that was refused.
  if (reply.stoppedBy === "filter") return { ...reply, parts: parts.filter(({ type }) => type !== "call") };
  const mayBeCall = request.tools.length > 0 && !parts.some(({ type }) => type === "call");
  const text = mayBeCall ? parts.map((part) => (part.type === "text" ? part.text : "")).join("") : "";
  return text && isCallAsText(text, request.tools) ? { ...reply, parts, isCallAsText: true } : { ...reply, parts };
}

export const withTidyReplies = (model: Model): Model => ({
  ...model,
  async generate(request) {
    const tags = new ThinkTags(request, request.onDelta);
    const onDelta: ModelRequest["onDelta"] = (type, text) =>
      type === "text" ? tags.add(text) : request.onDelta(type, text);
    const reply = await model.generate({ ...request, onDelta });
    tags.end();
    return tidied(reply, request);
  },
});
