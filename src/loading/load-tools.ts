import { approvalOf } from "../core/api/annotation.ts";
import type { Binding, CompiledTool, CompiledTools } from "../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Arguments } from "../core/json/argument-reader.ts";

import { placesFor, type Tool } from "../runtime/calls/tools/tool.ts";
import { type Class, Instances } from "./instances.ts";
import { type LoadedType, loadType } from "./load-type.ts";

type Callable = (...parameters: unknown[]) => unknown;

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

/** If another decorator has hidden the predicate, every call asks. */
function predicateOf(holder: object, name: string): Tool["approval"] {
  const base: object | null = Object.getPrototypeOf(holder);
  if (base && !Object.hasOwn(holder, name)) return predicateOf(base, name);
  const method: unknown = Object.getOwnPropertyDescriptor(holder, name)?.value;
  return (typeof method === "function" ? approvalOf(method) : undefined) ?? true;
}

function toTool(definition: CompiledTool, exported: unknown, type: LoadedType, instances: Instances): Tool {
  const { name, description, file, line, bindings, target, approval = false } = definition;
  const { method, isStatic } = target;
  const hasInstance = method !== undefined && !isStatic;
  const holder = (hasInstance ? (exported as Class).prototype : exported) as object;
  // A constructor may put a bound copy in front of the method that a workflow names, so there can be two.
  const functions = [method === undefined ? exported : Reflect.get(holder, method)];
  let owner = hasInstance || method === undefined ? undefined : holder;
  const useServices = (services?: unknown): void => {
    if (!hasInstance || owner) return;
    owner = instances.of(exported as Class, target, services);
    functions.unshift(Reflect.get(owner, method));
  };
  const call = (args: Arguments, context: unknown): unknown => {
    useServices();
    return (functions[0] as Callable).apply(owner, bind(bindings, args, context));
  };
  const needsRun = (): never => {
    throw new AgentfoldError(
      "needs-run",
      `${name} is a workflow, so it works only in a run of the agent that it was built with.`,
    );
  };
  return {
    ...definition,
    info: { name, description, inputSchema: type.inputSchema, file, line },
    approval: approval === "decorator" ? predicateOf(holder, method ?? "") : approval,
    places: placesFor(definition),
    reader: type.reader,
    code: { functions, bindings, call, useServices },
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
  // A schema that cannot be used has to stop the start, and not a run.
  if (!tool.info.provider) await tool.reader();
  return { ...tool, background: definition.background, info: { ...tool.info, file, line } };
}

/** Imports the tool files. Their classes get instances with `useServices`. */
export async function loadTools({ tools, modules }: CompiledTools): Promise<Tool[]> {
  const instances = new Instances();
  const loaded: Tool[] = [];
  for (const definition of tools) {
    await whileLoading(definition.file, async () => {
      const exported = (await modules[definition.file]?.())?.[definition.target.exportName];
      if (definition.isReadyMade) loaded.push(await loadReadyMade(definition, exported));
      else loaded.push(toTool(definition, exported, await loadType(definition, modules), instances));
    });
  }
  return loaded;
}

/** Gives each class with tools the instance that the services hold, or else constructs it. */
export async function useServices(tools: Tool[], services?: unknown): Promise<void> {
  for (const { info, code } of tools)
    if (code) await whileLoading(info.file ?? info.name, async () => code.useServices(services));
}
