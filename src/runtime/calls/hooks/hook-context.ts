import type { GenerateOptions, HookName } from "../../../core/api/interceptor.ts";
import { AgentfoldError } from "../../../core/errors/error.ts";
import type { CallScope } from "../tools/context.ts";
import type { Invocation } from "../tools/invoke.ts";

/** Asks a model of the agent that a hook belongs to. */
export type Consult = (
  prompt: string,
  options: GenerateOptions,
  scope: CallScope,
  signal: AbortSignal,
) => Promise<string>;

/** These may run when the session has no folder: before it is stored, or with no session at all. */
const WITHOUT_WORKSPACE: HookName[] = ["beforeContent", "onDeleteUser"];

/** The context of one call of a hook. `end` stops what it has asked a model and not waited for. */
export function hookContext(
  name: HookName,
  { context, scope }: Invocation,
  consult?: Consult,
): [object, end: () => void] {
  let asking: AbortController | undefined;
  let isOver = false;
  const generate = async (prompt: string, options: GenerateOptions = {}): Promise<string> => {
    if (isOver) throw new AgentfoldError("call-over", "generate() was called after the hook had ended.");
    if (!consult) throw new AgentfoldError("no-model", "generate() needs a running agent.");
    return consult(prompt, options, scope, (asking ??= new AbortController()).signal);
  };
  // By descriptors, so that the getters stay lazy and the tool's own context gains nothing.
  const members: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(context);
  members.generate = { value: generate, enumerable: true };
  if (WITHOUT_WORKSPACE.includes(name)) delete members.workspace;
  const end = (): void => {
    isOver = true;
    asking?.abort();
  };
  return [Object.defineProperties({}, members), end];
}
