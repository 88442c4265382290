import type { Attachment, FileInfo, Log } from "../../../core/api/run.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { User } from "../../../core/api/user.ts";
import { toJson } from "../../../core/json/to-json.ts";
import { withFields } from "../../../core/system/logger.ts";
import type { Secrets } from "../../access/secrets.ts";

/** The surroundings of one call. */
export interface CallScope extends Pick<ToolContext, "sessionId" | "runId" | "callId" | "approval" | "services"> {
  user: User;
  log: Log;
  secrets: Secrets;
  workspace(): string;
  attach(attachment: Attachment): Promise<FileInfo>;
  progress(message: string): void;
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

export function contextOf(scope: CallScope, signal: () => AbortSignal): ToolContext {
  const { sessionId, runId, callId, approval, services, attach, progress } = scope;
  const secret = (name: string): string => scope.secrets.get(name);
  const context = { sessionId, runId, callId, approval, services, attach, progress, secret };
  Object.defineProperty(context, SOURCE, { value: { scope, signal } });
  for (const [name, getter] of LAZY) Object.defineProperty(context, name, getter);
  return context as ToolContext;
}
