// A workflow's function with its context, as a script that can be replayed.
import type { WorkflowContext } from "../../core/api/workflow-context.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { toJson } from "../../core/json/to-json.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { CALLBACK_PATH, newCallbackToken } from "./callback-token.ts";
import type { DrivenScript, ScriptRun } from "./driver.ts";
import { call } from "./operations/call.ts";
import { delegate, generate } from "./operations/models.ts";
import { checkName } from "./operations/operation.ts";
import { approve, ask } from "./operations/people.ts";
import { receive } from "./operations/receive.ts";
import { sleep, step } from "./operations/step.ts";
import { afterPromises, type Operation, type Replay } from "./replay.ts";
import type { SignalStore } from "./signal-store.ts";
import { ANY, TEXT, type ValueType } from "./value-types.ts";

export interface WorkflowSetting {
  types: Map<string, ValueType>;
  publicUrl(): string;
  signals(): SignalStore;
}

const CALLBACK_MARK = "callback ";

function contextOf(
  workflow: string,
  replay: Replay,
  run: ScriptRun,
  { types, publicUrl, signals }: WorkflowSetting,
): WorkflowContext {
  const asking =
    <Given extends unknown[]>(make: (...given: Given) => Operation) =>
    (...given: Given): Promise<unknown> =>
      replay.request(make(...given));
  /** The compiler turns `receive<Receipt>(key)` into `receive.as(id)(key)`. */
  const typed = <Given extends unknown[]>(
    usual: ValueType,
    make: (type: ValueType) => (...given: Given) => Operation,
  ): unknown => Object.assign(asking(make(usual)), { as: (id: string) => asking(make(types.get(id) as ValueType)) });
  let user: unknown;
  const context = {
    step: asking(step.bind(undefined, run)),
    call: asking((tool: unknown, ...given: unknown[]) => call(run, tool, given)),
    generate: typed(TEXT, (type) => generate.bind(undefined, run, type)),
    delegate: typed(TEXT, (type) => delegate.bind(undefined, run, type)),
    approve: asking(approve.bind(undefined, run, workflow)),
    ask: typed(TEXT, (type) => ask.bind(undefined, run, workflow, type)),
    sleep: asking(sleep.bind(undefined, run)),
    receive: typed(ANY, (type) => receive.bind(undefined, run, signals, type)),
    callbackUrl(key: string): string | undefined {
      checkName("A signal's key", key);
      return replay.mark(CALLBACK_MARK + key, () => `${publicUrl()}${CALLBACK_PATH}/${newCallbackToken()}`);
    },
    since(name: string): boolean {
      checkName("The name of a change", name);
      return replay.mark(`since ${name}`, () => (replay.isReplaying ? undefined : "")) !== undefined;
    },
    get now(): Date {
      return new Date(run.host.clockAt?.(replay.now) ?? replay.now);
    },
    /** A copy, so that the function cannot change whom the run acts for. */
    get user(): unknown {
      return (user ??= toJson(run.run.caller.user));
    },
    runId: run.run.id,
    progress(message: string): void {
      if (!replay.isReplaying) run.report(message);
    },
  };
  return context as WorkflowContext;
}

export function workflowScript(
  tool: Tool,
  setting: WorkflowSetting,
  args: Arguments,
  replay: Replay,
  run: ScriptRun,
): DrivenScript {
  const { signals } = setting;
  return {
    start: async () => tool.code?.call(args, contextOf(tool.info.name, replay, run, setting)),
    idle: afterPromises,
    beforeRecording(entries) {
      const addresses = entries.flatMap((entry) =>
        entry.type === "marked" && entry.name.startsWith(CALLBACK_MARK)
          ? { key: entry.name.slice(CALLBACK_MARK.length), token: entry.value.split("/").at(-1) as string }
          : [],
      );
      return addresses.length ? signals().addCallbacks(run.run.id, addresses) : undefined;
    },
    beforeEnding({ calls }) {
      const unserved = [...calls.values()].filter(
        ({ part, outcome }) => part.kind === "receive" && outcome?.status !== "ok",
      );
      return unserved.length
        ? signals().stopWaiting(
            run.run,
            unserved.map(({ part }) => ({ callId: part.id, key: part.name })),
          )
        : undefined;
    },
  };
}
