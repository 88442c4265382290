import type { HookName, Interceptor } from "../../../core/api/interceptor.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { isRecord } from "../../../core/json/json-schema.ts";
import { Interrupted, type Invocation } from "../tools/invoke.ts";
import { type Consult, hookContext } from "./hook-context.ts";

type Hook<Name extends HookName> = NonNullable<Interceptor[Name]>;
type AnyHook = (subject: unknown, context: object) => unknown;
export type Subject<Name extends HookName> = Parameters<Hook<Name>>[0];
export type Changes<Name extends HookName> = Extract<Awaited<ReturnType<Hook<Name>>>, object>;

const isText = (value: unknown): boolean => typeof value === "string";
const isSaid = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";
const isAnything = (): boolean => true;

/** What each hook may return. The others only look. */
const MAY_RETURN: Partial<Record<HookName, Record<string, (value: unknown) => boolean>>> = {
  beforeContent: { text: isText, refuse: isSaid },
  beforeRun: { input: isSaid, context: isText, answer: isText, refuse: isSaid },
  beforeModel: { instructions: isSaid, tools: Array.isArray, answer: isText, refuse: isSaid },
  afterModel: { text: isText, refuse: isSaid },
  beforeTool: {
    arguments: isRecord,
    approval: (value) => typeof value === "boolean",
    result: isAnything,
    refuse: isSaid,
  },
  afterTool: { result: isAnything, refuse: isSaid },
};

/** A guard that returns `false` or `{ refused }` means to stop something, so it must not pass for consent. */
function checked(name: HookName, returned: unknown, given: { input?: string }): Record<string, unknown> {
  const rules = MAY_RETURN[name];
  if (!rules || returned === undefined || returned === null) return {};
  const allowed = `Return nothing, or an object with any of: ${Object.keys(rules).join(", ")}`;
  // An Error or a Response has no keys of its own, and would read as "no changes".
  if (!isRecord(returned) || ![Object.prototype, null].includes(Object.getPrototypeOf(returned)))
    throw new AgentfoldError("bad-return", `it returned a value that is no plain object. ${allowed}`);
  // A message that is only a file has an empty text, which a hook may hand back.
  const isUnchanged = (key: string, value: unknown): boolean =>
    value === undefined || (key === "input" && value === given.input);
  const wrong = Object.entries(returned).find(
    ([key, value]) => !Object.hasOwn(rules, key) || (!isUnchanged(key, value) && !rules[key]?.(value)),
  );
  if (wrong) throw new AgentfoldError("bad-return", `it returned an unknown or invalid "${wrong[0]}". ${allowed}`);
  return returned;
}

/** What a guard throws may quote the text that it was to keep out, as a parser's error does. */
const describeFailure = (name: HookName, cause: unknown): string =>
  name === "beforeContent" && !isAgentfoldError(cause) ? "it threw. The server's log says where." : messageOf(cause);

/** `consult` asks the models of the agent that the interceptor belongs to. */
type Member = [name: string, interceptor: Interceptor, consult?: Consult];

/** An agent's interceptors, in order. */
export class Hooks {
  readonly #interceptors: Member[];

  constructor(interceptors: Member[] = []) {
    this.#interceptors = interceptors;
  }

  /** These hooks, then those of `outer` that are named, which still see the services of their own agent. */
  within(outer: Hooks, names: readonly HookName[], services: unknown): Hooks {
    const inherited = outer.#interceptors.map(([source, interceptor, consult]): Member => {
      const hooks = names.flatMap((name) => {
        const hook = interceptor[name] as AnyHook | undefined;
        const withServices: AnyHook = (subject, context) =>
          hook?.call(interceptor, subject, Object.create(context, { services: { value: services } }));
        return hook ? [[name, withServices]] : [];
      });
      return [source, Object.fromEntries(hooks), consult];
    });
    return new Hooks([...this.#interceptors, ...inherited]);
  }

  has(name: HookName): boolean {
    return this.#interceptors.some(([, interceptor]) => interceptor[name]);
  }

  /**
   * Calls each interceptor's hook with what `subject` gives then, and hands `apply` its changes.
   * `apply` returns true to call no more. Throws `refused`, `interceptor-failed` or `Interrupted`.
   */
  async run<Name extends HookName>(
    name: Name,
    invocation: Invocation,
    timeoutMs: number,
    subject: () => Subject<Name>,
    apply: (changes: Changes<Name>) => unknown = () => false,
  ): Promise<void> {
    for (const [source, interceptor, consult] of this.#interceptors) {
      const hook = interceptor[name] as AnyHook | undefined;
      if (!hook) continue;
      let changes: Record<string, unknown>;
      const [context, end] = hookContext(name, invocation, consult);
      try {
        const given = subject();
        const code = { source: `${name} in ${source}`, place: { file: source }, isRepeatable: true };
        const work = (): unknown => hook.call(interceptor, given, context);
        const returned = await invocation.within(timeoutMs, work, code);
        changes = checked(name, returned, given as object);
        if (changes.refuse === undefined && apply(changes as Changes<Name>) === true) return;
      } catch (cause) {
        if (cause instanceof Interrupted && cause.code !== "tool-timeout") throw cause;
        throw new AgentfoldError("interceptor-failed", `${name} in ${source} failed: ${describeFailure(name, cause)}`, {
          cause,
        });
      } finally {
        end();
      }
      if (changes.refuse !== undefined) throw new AgentfoldError("refused", String(changes.refuse).toWellFormed());
    }
  }
}
