// Tools that were made for the AI SDK, or with a schema library.
import type { AIToolOptions } from "../core/api/annotation.ts";
import type { ToolContext } from "../core/api/tool-context.ts";
import type { ProviderRun } from "../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { ArgumentReader } from "../core/json/argument-reader.ts";
import { type ForeignSchema, readSchema } from "../core/json/foreign-schema.ts";
import { isRecord, type JsonSchema, mapSchema, typesOf } from "../core/json/json-schema.ts";
import type { Tool } from "../runtime/calls/tools/tool.ts";
import { type HandmadeTool, handmade } from "../runtime/calls/tools/toolbox.ts";
import { providerTool } from "./provider-tool.ts";

interface ModelOutput {
  type: string;
  value?: unknown;
  reason?: string;
}

interface SdkTool extends Omit<AIToolOptions, "description">, ProviderRun {
  type?: string;
  isProviderExecuted?: boolean;
  description?: string | ((options: { context: unknown }) => string);
  inputSchema?: unknown;
  needsApproval?: boolean | ((input: unknown, options: object) => unknown);
  execute(input: unknown, options: object): unknown;
  onInputAvailable?(options: object): unknown;
  toModelOutput?(options: object): ModelOutput | PromiseLike<ModelOutput>;
}

/** The AI SDK's keys. Any other goes on to `handmade`, which refuses what it does not know, such as a misspelt guard. */
const SDK_KEYS = `type title metadata providerOptions strict inputExamples deferLoading outputSchema contextSchema
  needsApproval onInputStart onInputDelta onInputAvailable toModelOutput`.split(/\s+/);

/** Both a `ToolContext` and what the AI SDK passes. A spread would set off the context's getters. */
const optionsFor = (context: ToolContext): object =>
  Object.assign(Object.create(Object.prototype, Object.getOwnPropertyDescriptors(context)), {
    toolCallId: context.callId,
    abortSignal: context.signal,
    messages: [],
    context: context.services,
  });

/** A part with bytes becomes a file that the model sees. */
async function readPart(part: Record<string, unknown>, context: ToolContext): Promise<string> {
  if (part.type === "text") return String(part.text);
  const bytes = isRecord(part.data) && part.data.type ? part.data.data : part.data;
  if (!bytes) return JSON.stringify(part);
  const data = typeof bytes === "string" ? Buffer.from(bytes, "base64") : new Uint8Array(bytes as ArrayBuffer);
  const name = String(part.filename ?? "output");
  await context.attach({ name, mediaType: String(part.mediaType), data, toModel: true });
  return `(${name} is attached)`;
}

async function resultOf({ type, value, reason }: ModelOutput, context: ToolContext): Promise<unknown> {
  if (type === "execution-denied") throw new Error(reason ?? "The tool refused this call.");
  if (type.startsWith("error-")) throw new Error(typeof value === "string" ? value : JSON.stringify(value));
  if (type !== "content") return value;
  return (await Promise.all((value as Record<string, unknown>[]).map((part) => readPart(part, context)))).join("\n");
}

/** As with any generator, the result is what it returns, or else what it yielded last. */
async function* reportingAll(values: AsyncIterable<unknown>, finish: (last: unknown) => unknown): AsyncGenerator {
  const iterator = values[Symbol.asyncIterator]();
  try {
    for (let last: unknown; ; ) {
      const { done, value } = await iterator.next();
      if (done) return finish(value === undefined ? last : value);
      last = value;
      yield value;
    }
  } finally {
    await iterator.return?.();
  }
}

/** The library's own validator is the judge of these, and reads some of them differently. */
const withoutTextRules = (schema: JsonSchema): JsonSchema => mapSchema(schema, ({ pattern, format, ...rest }) => rest);

/** OpenAPI's `nullable` is no JSON Schema, and validators take it only beside `type`. */
const withoutNullable = (schema: JsonSchema): JsonSchema =>
  mapSchema(schema, ({ nullable, ...rest }) => {
    if (nullable !== true) return rest;
    const { description, ...own } = rest;
    if (!own.type || ["oneOf", "anyOf", "allOf", "$ref", "const"].some((keyword) => keyword in own))
      return { ...(description && { description }), anyOf: [own, { type: "null" }] };
    return {
      ...rest,
      type: [...new Set([...typesOf(own), "null"])],
      ...(own.enum && { enum: [...new Set([...own.enum, null])] }),
    };
  });

/** So that nobody is asked to approve arguments that the tool will refuse. */
function withEarlyCheck(reader: ArgumentReader, parse: ForeignSchema["parse"]): ArgumentReader {
  const read = reader.read.bind(reader);
  reader.read = (given) => {
    const result = read(given);
    if (result.problem !== undefined) return result;
    // The call itself parses again, and reports what an asynchronous or a failing validator has to say.
    try {
      const parsed = parse?.(reader.revive(result.arguments));
      if (parsed instanceof Promise) parsed.catch(() => {});
      else if (parsed?.problem !== undefined) return { problem: parsed.problem };
    } catch {}
    return result;
  };
  return reader;
}

/** `options` add to the tool's own. They can ask for approval, but cannot waive one that the tool asks for. */
export function readyMade(name: string, given: unknown, options: AIToolOptions = {}): Tool {
  const refuse = (problem: string): never => {
    throw new AgentfoldError("invalid-tool", `The tool "${name}" ${problem}.`);
  };
  if (!isRecord(given)) refuse("is no object with an execute function");
  const tool = given as SdkTool;
  if (tool.type === "provider") {
    if (!tool.isProviderExecuted) refuse("is defined by a provider, which does not run it. Use a function tool");
    const { id, args = {}, roles, hidden, approvers } = tool;
    const guards = {
      roles: options.roles ?? roles,
      hidden: options.hidden ?? hidden,
      approvers: options.approvers ?? approvers,
    };
    const approval = !!(options.approval || tool.approval || tool.needsApproval);
    return providerTool(name, { id, args }, { ...options, ...guards, approval });
  }
  if (typeof tool.execute !== "function") refuse("needs an execute function");
  let schema: ForeignSchema;
  try {
    schema = readSchema(tool.inputSchema ?? { type: "object", properties: {} });
  } catch (error) {
    return refuse(`has an inputSchema that cannot be used: ${messageOf(error)}`);
  }
  const { $schema, ...inputSchema } = withoutNullable(schema.jsonSchema);
  if (inputSchema.type && !typesOf(inputSchema).includes("object"))
    refuse("needs an inputSchema that describes an object, because models pass arguments by name");

  async function parse(args: unknown): Promise<unknown> {
    const parsed = (await schema.parse?.(args)) ?? { value: args };
    if (parsed.problem === undefined) return parsed.value;
    throw new AgentfoldError("invalid-arguments", `Invalid arguments for ${name}: ${parsed.problem}.`);
  }

  async function execute(args: unknown, context: ToolContext): Promise<unknown> {
    const input = await parse(args);
    await tool.onInputAvailable?.(Object.assign(optionsFor(context), { input }));
    const finish = async (output: unknown): Promise<unknown> =>
      tool.toModelOutput
        ? resultOf(await tool.toModelOutput({ toolCallId: context.callId, input, output }), context)
        : output;
    const value = await tool.execute(input, optionsFor(context));
    if (!(Symbol.asyncIterator in Object(value))) return finish(value);
    return reportingAll(value as AsyncIterable<unknown>, finish);
  }

  const guards = [options.approval, tool.approval, tool.needsApproval].filter(Boolean);
  async function mayNeedApproval(args: unknown, context: ToolContext): Promise<boolean> {
    const input = await parse(args);
    for (const guard of guards as Exclude<SdkTool["needsApproval"], boolean | undefined>[])
      if ((await guard(input, optionsFor(context))) !== false) return true;
    return false;
  }

  const own = Object.entries(tool).filter(([key]) => !SDK_KEYS.includes(key));
  const added = Object.entries(options).filter(([, value]) => value !== undefined);
  const { description = "" } = tool;
  const made = handmade({
    ...(Object.fromEntries([...own, ...added]) as unknown as HandmadeTool),
    ...(guards.length && { approval: guards.every((guard) => typeof guard === "function") ? mayNeedApproval : true }),
    name,
    description:
      options.description || (typeof description === "function" ? description({ context: {} }) : description),
    inputSchema: schema.parse ? withoutTextRules(inputSchema) : inputSchema,
    execute,
  });
  let reader: Promise<ArgumentReader> | undefined;
  return {
    ...made,
    info: { ...made.info, inputSchema },
    reader: () => (reader ??= Promise.resolve(made.reader()).then((plain) => withEarlyCheck(plain, schema.parse))),
  };
}
