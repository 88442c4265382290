import type { Duration } from "../../../core/api/workflow.ts";
import type { CallSite } from "../../../runtime/calls/run-port.ts";
import { Wait } from "../../../runtime/calls/wait.ts";
import type { CallState, RunState } from "../../../runtime/log/run-state.ts";
import type { ScriptRun } from "../driver.ts";
import type { Operation } from "../replay.ts";
import type { SignalStore } from "../signal-store.ts";
import type { ValueType } from "../value-types.ts";
import { checkName, internalTool, timeoutOf } from "./operation.ts";

/** For each run, the call that last began to wait for each key. */
const waiting = new WeakMap<RunState, Map<string, CallState>>();

function checkAlone({ wholeState, call }: CallSite, key: string): void {
  let byKey = waiting.get(wholeState);
  if (!byKey) {
    const begun = [...wholeState.allCalls()].filter(
      ({ part, waits, outcome }) => part.kind === "receive" && waits.length && !outcome,
    );
    waiting.set(wholeState, (byKey = new Map(begun.map((each) => [each.part.name, each]))));
  }
  const other = byKey.get(key);
  if (other && other !== call && !other.outcome)
    throw new Error(`This run waits for the signal "${key}" already. Await that promise, or use another key.`);
  byKey.set(key, call);
}

export function receive(
  run: ScriptRun,
  openSignals: () => SignalStore,
  type: ValueType,
  key: string,
  { timeout }: { timeout?: Duration } = {},
): Operation {
  checkName("A signal's key", key);
  const timeoutMs = timeoutOf(timeout) ?? Infinity;

  async function execute(_args: unknown, _context: unknown, site: CallSite): Promise<unknown> {
    checkAlone(site, key);
    const signals = openSignals();
    const [wait] = site.call.waits;
    const now = Date.now();
    const until = wait?.resolved
      ? Math.min(now, wait.opened.until)
      : (wait?.opened.until ?? Math.min(now + timeoutMs, Number.MAX_SAFE_INTEGER));
    const receiver = { run: site.run, callId: site.call.part.id, key, type: type.id, until };
    for (let signal = await signals.take(receiver); signal; signal = await signals.take(receiver)) {
      const taken = await type.take(signal.value);
      if (taken.problem === undefined) return taken.value;
      run.host.log.warn("A signal that came early does not fit its type, and is dropped.", {
        runId: site.run.id,
        key,
        problem: taken.problem,
      });
      await signals.drop(signal.id);
    }
    if (until <= now) return undefined;
    return wait ? new Wait() : new Wait({ on: { signal: key }, until });
  }

  return {
    kind: "receive",
    name: key,
    hidden: true,
    arguments: {},
    tool: () => internalTool(run, key, { onlyWaits: true, execute }),
    read: (stored) => (stored === undefined ? undefined : type.read(stored)),
  };
}
