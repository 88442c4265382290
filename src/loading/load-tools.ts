import equal from "ajv/dist/runtime/equal.js";
import ucs2length from "ajv/dist/runtime/ucs2length.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { approvalOf } from "../core/api/annotation.ts";
import type { Binding, CompiledTool, CompiledTools, CompiledType } from "../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { ArgumentReader, type Arguments } from "../core/json/argument-reader.ts";

import { placesFor, type Tool } from "../runtime/calls/tools/tool.ts";

type Callable = (...parameters: unknown[]) => unknown;

// What the validators that Ajv generated ask for. These are CommonJS modules, imported whole.
const VALIDATOR_IMPORTS: Record<string, unknown> = {
  "ajv/dist/runtime/equal": equal,
  "ajv/dist/runtime/ucs2length": ucs2length,
  formats: fullFormats,
};

export const readerOf = ({ inputSchema, checks, natives }: CompiledType): ArgumentReader =>
  new ArgumentReader(
    inputSchema,
    checks((id) => VALIDATOR_IMPORTS[id]),
    natives,
  );

function bind(bindings: Binding[], args: Arguments, context: unknown): unknown[] {
  const has = (name: string): boolean => Object.hasOwn(args, name);
  const parameters: unknown[] = [];
  for (const binding of bindings) {
    if (binding.from === "context") parameters.push(context);
    else if (binding.from === "all") parameters.push(args);
    else if (binding.from === "argument") parameters.push(has(binding.name) ? args[binding.name] : undefined);
    else if (binding.from === "rest") return has(binding.name) ? parameters.concat(args[binding.name]) : parameters;
    else if (binding.from === "properties")
      parameters.push(Object.fromEntries(binding.names.filter(has).map((name) => [name, args[name]])));
  }
  return parameters;
}

/** A constructor may have put a bound copy in front of the decorated method. */
function predicateOf(owner: unknown, name: string): Tool["approval"] {
  for (let holder = owner; holder; holder = Object.getPrototypeOf(holder)) {
    const method: unknown = Object.getOwnPropertyDescriptor(holder, name)?.value;
    const approval = typeof method === "function" ? approvalOf(method) : undefined;
    if (approval !== undefined) return approval;
    if (holder !== owner || typeof owner === "function") break;
  }
  // Another decorator has hidden the predicate, so every call asks.
  return true;
}

function toTool(definition: CompiledTool, owner: unknown, method: Callable): Tool {
  const { name, description, inputSchema, file, line, bindings, approval = false } = definition;
  let reader: ArgumentReader | undefined;
  const call = (args: Arguments, context: unknown): unknown => method.apply(owner, bind(bindings, args, context));
  // A constructor may have put a bound copy in front of the method that a workflow names.
  const declared = owner && Reflect.get(Object.getPrototypeOf(owner), definition.target.method ?? "");
  const needsRun = (): never => {
    throw new AgentfoldError(
      "needs-run",
      `${name} is a workflow, so it works only in a run of the agent that it was built with.`,
    );
  };
  return {
    ...definition,
    info: { name, description, inputSchema, file, line },
    approval: approval === "decorator" ? predicateOf(owner, definition.target.method ?? "") : approval,
    places: placesFor(definition),
    reader: () => (reader ??= readerOf(definition)),
    code: { functions: [method, declared], bindings, call },
    execute: definition.isWorkflow ? needsRun : call,
  };
}

/** Runs the user's code that `load` stands for, and names `file` if it throws. */
export async function whileLoading<Value>(file: string, load: () => Promise<Value>): Promise<Value> {
  try {
    return await load();
  } catch (cause) {
    throw new AgentfoldError("load-failed", `${file} failed to load: ${messageOf(cause)}`, { cause });
  }
}

async function loadReadyMade(definition: CompiledTool, exported: unknown): Promise<Tool> {
  const {
    name,
    description,
    file,
    line,
    approvers,
    roles,
    idempotent,
    hidden,
    concurrency,
    timeoutMs: timeout,
  } = definition;
  const options = {
    description,
    approval: definition.approval ? true : undefined,
    approvers,
    roles,
    idempotent,
    hidden,
    concurrency,
    timeout,
  };
  const tool = (await import("./ready-made.ts")).readyMade(name, exported, options);
  return { ...tool, background: definition.background, info: { ...tool.info, file, line } };
}

/** Imports the tool files and constructs each class once. */
export async function loadTools({ tools, modules }: CompiledTools): Promise<Tool[]> {
  const instances = new Map<unknown, object>();
  const loaded: Tool[] = [];
  for (const definition of tools) {
    const { exportName, method, isStatic } = definition.target;
    await whileLoading(definition.file, async () => {
      const exported = (await modules[definition.file]?.())?.[exportName];
      if (definition.isReadyMade) return loaded.push(await loadReadyMade(definition, exported));
      if (method === undefined) return loaded.push(toTool(definition, undefined, exported as Callable));
      if (!isStatic && !instances.has(exported)) instances.set(exported, new (exported as new () => object)());
      const owner = (isStatic ? exported : instances.get(exported)) as object;
      return loaded.push(toTool(definition, owner, Reflect.get(owner, method)));
    });
  }
  return loaded;
}
