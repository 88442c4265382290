// A context is known by the file that declares its properties, so an alias or a `Pick` of one is a context too.
import { type Type, TypeFlags } from "typescript/sync";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { WorkflowContext } from "../../core/api/workflow-context.ts";
import { presentTypes } from "./present-types.ts";
import { Problem } from "./problem.ts";

export type ContextName = "ToolContext" | "WorkflowContext";

export const WORKFLOW_CONTEXT_FILE = /\/types\/core\/api\/workflow-context\.d\.ts$/;

const TOOL_KEYS: Record<keyof ToolContext, 1> = {
  signal: 1,
  user: 1,
  sessionId: 1,
  runId: 1,
  callId: 1,
  approval: 1,
  services: 1,
  workspace: 1,
  attach: 1,
  progress: 1,
  secret: 1,
  log: 1,
};

const WORKFLOW_KEYS: Record<keyof WorkflowContext, 1> = {
  step: 1,
  call: 1,
  generate: 1,
  delegate: 1,
  approve: 1,
  ask: 1,
  sleep: 1,
  receive: 1,
  callbackUrl: 1,
  since: 1,
  now: 1,
  user: 1,
  runId: 1,
  progress: 1,
};

const CONTEXTS: { name: ContextName; file: RegExp; keys: object }[] = [
  { name: "WorkflowContext", file: WORKFLOW_CONTEXT_FILE, keys: WORKFLOW_KEYS },
  { name: "ToolContext", file: /\/types\/core\/api\/tool-context\.d\.ts$/, keys: TOOL_KEYS },
];

/** Undefined if the type is no context. */
export function contextNameOf(type: Type): ContextName | undefined {
  const [only, ...others] = presentTypes(type);
  if (!only || others.length || !(only.flags & TypeFlags.StructuredType)) return undefined;
  const properties = only.getProperties();
  const paths = properties.flatMap(({ declarations }) => declarations.map(({ path }) => path));
  const context = CONTEXTS.find(({ file }) => paths.some((path) => file.test(path)));
  const added = context && properties.find(({ name }) => !Object.hasOwn(context.keys, name));
  if (added)
    throw new Problem(
      "unsupported-type",
      `adds ${added.name} to ${context.name}, where nobody supplies it. Make that a parameter of its own`,
    );
  return context?.name;
}
