// A model that mends a failed program runs it from the top again, with the calls that had already been made.
import { isDeepStrictEqual } from "node:util";
import type { Arguments } from "../../core/json/argument-reader.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import type { CallState, RunState } from "../../runtime/log/run-state.ts";
import { digestOf } from "../workflows/replay.ts";

const fingerprintOf = (name: string, args: Arguments): string => `${name} ${digestOf(args)}`;

/** For each program, the calls among its first `count` finished ones that had started. */
const indexes = new WeakMap<RunState, { count: number; fingerprints: Set<string> }>();

function hasStarted(program: RunState, name: string, args: Arguments): boolean {
  const index = indexes.get(program) ?? { count: 0, fingerprints: new Set() };
  indexes.set(program, index);
  for (const { part, started } of program.finished.slice(index.count))
    if (started) index.fingerprints.add(fingerprintOf(part.name, started.arguments));
  index.count = program.finished.length;
  const isSame = ({ part, started }: CallState): boolean =>
    part.name === name && isDeepStrictEqual(started?.arguments, args);
  return index.fingerprints.has(fingerprintOf(name, args)) || [...program.open].some(isSame);
}

/** Whether another program of the run has started this call. */
export function isRepeated({ journal, call }: CallSite, name: string, args: Arguments): boolean {
  for (const other of journal.state.calls.values())
    if (
      other !== call &&
      other.part.name === call.part.name &&
      other.child &&
      hasStarted(other.child.state, name, args)
    )
      return true;
  return false;
}
