import type { HookMessage } from "../../core/api/interceptor.ts";
import { textOf } from "../log/entries.ts";
import type { Message } from "./model.ts";

const views = new WeakMap<Message, HookMessage[]>();

/** A message as hooks are shown it. */
export function viewOf(message: Message): HookMessage[] {
  let view = views.get(message);
  if (!view) {
    view =
      message.role === "tool"
        ? message.results.map(({ call, text }) => ({ role: "tool", name: call.name, text }))
        : [{ role: message.role, text: message.role === "user" ? message.text : textOf(message.parts) }];
    views.set(message, view);
  }
  return view;
}
