import type { Attachment, FileInfo, Log } from "../../../core/api/run.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { User } from "../../../core/api/user.ts";
import { AgentfoldError } from "../../../core/errors/error.ts";
import { toJson } from "../../../core/json/to-json.ts";
import { withFields } from "../../../core/system/logger.ts";
import { shorten } from "../../../core/text/shorten.ts";
import type { Caller } from "../../access/rules.ts";
import type { Secrets } from "../../access/secrets.ts";
import type { Consulted } from "../../log/entries.ts";

export const LONGEST_PROGRESS = 16_384;
const MOST_FILES = 1000;
const MOST_WAITING_BYTES = 128 * 1024 * 1024;

/** The surroundings of one call. */
export interface CallScope extends Pick<ToolContext, "sessionId" | "runId" | "callId" | "approval" | "services"> {
  user: User;
  log: Log;
  secrets: Secrets;
  workspace(): string;
  attach(attachment: Attachment): Promise<FileInfo>;
  progress(message: string): void;
  /** Hears what a hook's `generate` has cost. */
  onConsulted?(entry: Consulted): void;
  /** Whose limits for the day `generate` has to check, where no step does. */
  budgetOf?: Caller;
}

/** Not a private field, which a tool that wraps its context in a proxy or derives from it could not reach. */
const SOURCE = Symbol("source");

interface Context {
  [SOURCE]: { scope: CallScope; signal(): AbortSignal; user?: unknown };
}

/** Most tools use none of these and each has a price. Getters that all contexts share keep them of one shape. */
const LAZY = Object.entries<(source: Context[typeof SOURCE]) => unknown>({
  // A copy, so that a tool cannot change whom the run acts for.
  user: (source) => (source.user ??= toJson(source.scope.user)),
  signal: ({ signal }) => signal(),
  workspace: ({ scope }) => scope.workspace(),
  log: ({ scope: { log, runId, callId } }) => withFields(log, { runId, callId }),
}).map(([name, read]): [string, PropertyDescriptor] => [
  name,
  {
    enumerable: true,
    configurable: true,
    get(this: Context) {
      return read(this[SOURCE]);
    },
  },
]);

/** Files wait in memory until they are stored, so a loop that does not await them is stopped. */
function bounded(attach: CallScope["attach"]): CallScope["attach"] {
  let count = 0;
  let waitingBytes = 0;
  return (attachment) => {
    if (++count > MOST_FILES) throw new AgentfoldError("too-large", `One call can attach at most ${MOST_FILES} files.`);
    if (waitingBytes > MOST_WAITING_BYTES) {
      const message = `Over ${MOST_WAITING_BYTES} bytes of attached files are waiting to be stored. Await each attach().`;
      throw new AgentfoldError("too-large", message);
    }
    const stored = attach(attachment);
    const size = attachment.data.length;
    const settle = (): void => void (waitingBytes -= size);
    waitingBytes += size;
    stored.then(settle, settle);
    return stored;
  };
}

export function contextOf(scope: CallScope, signal: () => AbortSignal): ToolContext {
  const { sessionId, runId, callId, approval, services } = scope;
  const progress = (message: string): void => scope.progress(shorten(String(message), LONGEST_PROGRESS));
  const attach = bounded(scope.attach);
  const secret = (name: string): string => scope.secrets.get(name);
  const context = { sessionId, runId, callId, approval, services, attach, progress, secret };
  Object.defineProperty(context, SOURCE, { value: { scope, signal } });
  for (const [name, getter] of LAZY) Object.defineProperty(context, name, getter);
  return context as ToolContext;
}
