import type { Limits } from "../../core/config/settings.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { sizeOf } from "../../core/json/size-of.ts";

/** For all that a person or a client adds to a session's log, on whichever surface. `what` begins a sentence. */
export function checkMessageSize(what: string, { messageBytes }: Limits, ...parts: unknown[]): void {
  if (parts.reduce((bytes: number, part) => bytes + sizeOf(part, messageBytes), 0) <= messageBytes) return;
  const message = `${what} is larger than ${messageBytes} bytes (limits.messageBytes). Shorten it, or attach long text as a file.`;
  throw new AgentfoldError("too-large", message);
}
