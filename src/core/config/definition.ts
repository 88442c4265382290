// What the compiler hands to the runtime.

import type { WebApp } from "../api/ui.ts";
import type { JsonSchema } from "../json/json-schema.ts";
import type { Settings } from "./settings.ts";

export interface SchemaError {
  keyword: string;
  instancePath: string;
  params: Record<string, unknown>;
  message?: string;
}

export interface Check {
  (value: unknown): boolean;
  errors?: SchemaError[] | null;
}

/** Validators by schema pointer: the root's, and one for each branch of a union. */
export type Checks = { "#": Check } & Record<string, Check>;

/** A type that travels as JSON and arrives as the real thing. */
export type NativeType = "Date" | "URL" | "bigint" | "Set" | "Map" | "NumberMap";

/** Where the running agent finds a Standard Schema that a type was inferred from. */
export interface SchemaSource {
  /** As the source writes it. */
  name: string;
  /** Among the user's modules. */
  module: string;
  /** From the module's exports to the schema. */
  path: string[];
  /** A statement that the bundler adds to the module, if that does not export the schema. */
  addedExport?: string;
  /** Which of our modules turns it into JSON Schema, if it cannot do so itself. */
  describer?: "zod3" | "zod4" | "valibot";
  /** Set if it parses only these properties of an object. */
  keys?: string[];
  /** The type is the schema's input, so the value stays as it is. */
  onlyChecks?: boolean;
  /** It is also asked for a value that was left out. */
  fillsGap?: boolean;
}

export const describerModuleOf = (describer: string): string => `agentfold/describe-${describer}`;

/** What the compiler has read of a type. The records go by schema pointer. */
export interface TypeShape {
  inputSchema: JsonSchema;
  natives?: Record<string, NativeType>;
  parsers?: Record<string, SchemaSource[]>;
}

/** Where one parameter of the function gets its value. */
export type Binding =
  { from: "argument" | "rest"; name: string } | { from: "properties"; names: string[] } | { from: "all" | "context" };

/** A tool that the model's provider runs, as the AI SDK names and sets it up. */
export interface ProviderRun {
  /** Such as "openai.web_search". */
  id: string;
  args: Record<string, unknown>;
}

export const NO_PROVIDER_APPROVAL =
  "is run by the provider within a reply, so nothing can wait for approval. Limit it with roles instead";

export interface ToolInfo {
  name: string;
  description: string;
  inputSchema: JsonSchema;
  provider?: ProviderRun;
  file?: string;
  line?: number;
}

export interface ToolPolicy {
  /** "decorator" means that the decorator holds a predicate. */
  approval?: boolean | "decorator";
  approvers?: string[];
  roles?: string[];
  idempotent?: boolean;
  hidden?: boolean;
  background?: boolean;
  concurrency?: number;
  timeoutMs?: number;
  /** Set if its context is a `WorkflowContext`. */
  isWorkflow?: boolean;
}

export interface ToolDefinition extends ToolInfo, ToolPolicy, TypeShape {
  file: string;
  line: number;
  target: {
    exportName: string;
    method?: string;
    isStatic?: boolean;
    /** The class cannot be constructed with no arguments, so the services must hold an instance. */
    needsInstance?: boolean;
    /** The file and line of the annotation, if `file` only re-exports it. */
    origin?: string;
    /** As `file#name`, the re-exported class, if it has the method from a base class. */
    heir?: string;
  };
  /** The export is an object, such as an AI SDK tool. Its schema and its own guards are known once it is loaded. */
  isReadyMade?: boolean;
  /** Set if its type says so. */
  isRunByProvider?: boolean;
  bindings: Binding[];
  /** The JSON Schema of the return type, as text. Only a build that serves MCP or runs programs has it. */
  resultSchema?: string;
  /** The paths of arguments whose default is computed or nested, and so unknown until the function runs. */
  computedDefaults?: string[][];
}

export type ModuleLoader = () => Promise<Record<string, unknown>>;

export interface CompiledTool extends ToolDefinition {
  checks(require: (name: string) => unknown): Checks;
}

/** The type argument of a workflow's call, such as `receive<Receipt>`, compiled as the one parameter `value`. */
export type CompiledType = TypeShape & Pick<CompiledTool, "checks">;

export interface CompiledTools {
  tools: CompiledTool[];
  /** By the id that the compiler has written into the call: `receive<Receipt>(key)` runs as `receive.as(id)(key)`. */
  valueTypes?: Record<string, CompiledType>;
  /** The user's modules, by path from the project root. */
  modules: Record<string, ModuleLoader>;
  servicesFile?: string;
}

export interface AgentDefinition extends CompiledTools {
  environment: string;
  settings: Settings;
  /** The wire formats and provider packages that the settings can lead to. */
  wires: Record<string, ModuleLoader>;
  features: { name: string; load: ModuleLoader; config: unknown }[];
  skills: { name: string; description: string }[];
  /** The folder that the built app lies in, or a subagent's place in it, which exists only if it has files. */
  folder: string;
  /** Only in the root: the digest of the agent's module, and whether its settings give its name. */
  build?: string;
  isNamed?: boolean;
  /** Only in the root: all its subagents, at any depth, by id. */
  subagents?: Record<string, AgentDefinition>;
  /** Only in the root, and not with `ui: false`. */
  loadWebApp?(): Promise<WebApp>;
}

/** A subagent, as an agent that may delegate to it sees it. The feature "subagents" has a list of these as its config. */
export interface Delegate {
  /** The names from the root, joined with "/". */
  id: string;
  name: string;
  description: string;
}

export const delegationToolOf = (name: string): string => `delegate_to_${name}`;

export const SQLITE_ADDON = "runtime/sqlite.node";

export const TOOL_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
export const TOOL_NAME_RULE = 'up to 64 letters, digits, "_" and "-", starting with a letter or "_"';
