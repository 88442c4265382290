import type { Binding } from "../../../core/config/definition.ts";
import type { ArgumentReader, Arguments } from "../../../core/json/argument-reader.ts";
import { isRecord } from "../../../core/json/json-schema.ts";
import { toResult } from "../../../runtime/calls/tools/result.ts";
import type { Tool } from "../../../runtime/calls/tools/tool.ts";
import type { Toolbox } from "../../../runtime/calls/tools/toolbox.ts";
import type { Call } from "../../../runtime/log/entries.ts";
import type { ScriptRun } from "../driver.ts";
import { forOwnTypes } from "../parsed-arguments.ts";
import type { Operation } from "../replay.ts";
import { flatten, withCallbacks } from "../values.ts";
import { checkName } from "./operation.ts";

/** Each level wraps every entry below it once more. */
const DEEPEST = 20;

const known = new WeakMap<object, Tool>();

function toolWith(toolbox: Toolbox, reference: object): Tool {
  const cached = known.get(reference);
  if (cached && toolbox.get(cached.info.name) === cached) return cached;
  const [tool, other] = toolbox.all().filter(({ code }) => code?.functions.includes(reference));
  const name = Reflect.get(reference, "name") || "The function";
  if (!tool) throw new TypeError(`${name} is no tool of this agent. Mark it @AITool, or run it in flow.step().`);
  if (other) throw new TypeError(`${name} is both ${tool.info.name} and ${other.info.name}. Call it by name.`);
  known.set(reference, tool);
  return tool;
}

/** The reverse of what a tool's loader does with named arguments. */
function byName(bindings: Binding[], given: unknown[]): Arguments {
  const parameters = bindings.filter(({ from }) => from !== "context");
  return Object.fromEntries(
    parameters.flatMap((binding, index): [string, unknown][] => {
      if (binding.from === "argument") return [[binding.name, given[index]]];
      if (binding.from === "rest") return [[binding.name, given.slice(index)]];
      const entries = Object.entries(given[index] ?? {});
      // TypeScript lets an object through that has more properties than the parameter's type.
      return binding.from === "properties" ? entries.filter(([name]) => binding.names.includes(name)) : entries;
    }),
  );
}

/** The log, hooks and approvers have callback addresses masked. The schema and the function get the real ones. */
function withRealCallbacks(reader: ArgumentReader, { types }: Call): ArgumentReader {
  const real = (args: unknown): Arguments => withCallbacks(args, types) as Arguments;
  const read: ArgumentReader["read"] = (given) => {
    const result = reader.read(real(given));
    return result.problem === undefined
      ? { arguments: flatten(result.arguments, Infinity).plain as Arguments }
      : result;
  };
  const parse = reader.parse && ((valid: Arguments) => reader.parse?.(real(valid)));
  return { read, parse, revive: (valid) => reader.revive(real(valid)) } as ArgumentReader;
}

export function call(run: ScriptRun, target: unknown, given: unknown[]): Operation {
  const { toolbox, limits } = run.host;
  const referred = typeof target === "function" ? toolWith(toolbox, target) : undefined;
  const name = referred?.info.name ?? (target as string);
  if (!referred) checkName("A tool that is given by name", name);
  if (run.within.length >= DEEPEST && toolbox.get(name)?.runsChild)
    throw new RangeError(`Workflows may call each other ${DEEPEST} deep. Use a loop in place of recursion.`);
  const named = referred ? byName(referred.code?.bindings ?? [], given) : (given[0] ?? {});
  if (!isRecord(named)) throw new TypeError(`Give the arguments of "${name}" by name, in one object.`);
  const { plain, types } = flatten(named, limits.resultBytes);
  const args = toResult(plain, limits.resultBytes) as Arguments;
  const tool = (stored: Call): Tool | undefined => {
    const { host } = run;
    const found = host.toolbox.findEvenHidden(name, run.run.caller.user);
    if (!found) return undefined;
    return {
      ...found,
      // A workflow that calls itself would otherwise wait for its own place.
      places: run.within.includes(name) ? undefined : found.places,
      async reader() {
        const reader = await found.reader();
        const wrap = (each: ArgumentReader): ArgumentReader => (stored.types ? withRealCallbacks(each, stored) : each);
        return referred && reader.parse ? forOwnTypes(reader, stored, wrap) : wrap(reader);
      },
      flatten: (value) => flatten(value, limits.resultBytes, host.secrets.mask),
    };
  };
  return { name, hidden: toolbox.get(name)?.hidden || undefined, arguments: args, types, identity: args, tool };
}
