// Tools that a provider shows the model only from the result on that found them, so the start of the request stays.

import type {
  LanguageModelV4FunctionTool,
  LanguageModelV4Message,
  LanguageModelV4ProviderTool,
  LanguageModelV4ToolResultPart,
  SharedV4ProviderOptions,
} from "@ai-sdk/provider";
import type { ToolInfo } from "../core/config/definition.ts";
import type { Deferral } from "../runtime/calls/tools/tool.ts";
import type { Model, ModelRequest } from "../runtime/model/model.ts";
import { withSpare } from "../runtime/model/offer.ts";
import { CLAUDE_BEFORE_4_5 } from "./endpoint.ts";
import { memoised } from "./history.ts";
import { isRefusedForm } from "./provider-error.ts";

export type WireTool = LanguageModelV4FunctionTool | LanguageModelV4ProviderTool;

/** How one format defers a tool. */
export interface Deferring {
  isKnownTo(model: string): boolean;
  toolOptions: SharedV4ProviderOptions;
  /** Whether tools that no result has found are declared too. */
  declaresAll: boolean;
  /** `fresh` are those of `found` that no earlier result has. */
  reveal(result: LanguageModelV4ToolResultPart, found: string[], fresh: string[]): LanguageModelV4ToolResultPart;
  /** What a call to a revealed tool needs, if the model did not give it. */
  callOptions?(name: string, given: SharedV4ProviderOptions | undefined): SharedV4ProviderOptions;
}

/** Anthropic's limit, less room for the tools that are always shown. */
const MOST_DECLARED = 10_000 - 128;

// The API adds words of its own to a request that has a deferred tool, so they are declared from the first one on.
export const TOOL_REFERENCES: Deferring = {
  isKnownTo: (model) => model.includes("claude") && !CLAUDE_BEFORE_4_5.test(model),
  toolOptions: { anthropic: { deferLoading: true } },
  declaresAll: true,
  // Each reference is paid for as the whole tool. Only the best match is worth that twice.
  reveal: (result, found, fresh) => ({
    ...result,
    output: {
      type: "content",
      value: [...new Set([...found.slice(0, 1), ...fresh])].map((toolName) => ({
        type: "custom",
        providerOptions: { anthropic: { type: "tool-reference", toolName } },
      })),
    },
  }),
};

// The package takes only the name from each entry, and sends the definition of the tool that has it.
export const ADDITIONAL_TOOLS: Deferring = {
  isKnownTo: (model) => /^(gpt-(?!oss|3|4(-|$))|o\d)/.test(model),
  toolOptions: { openai: { omitFromRequestTools: true } },
  declaresAll: false,
  reveal: (result, _found, fresh) => ({
    ...result,
    providerOptions: { openai: { additionalTools: fresh.map((name) => ({ type: "function", name, parameters: {} })) } },
  }),
  // Such a tool is in a namespace of its own name, which another model's call does not say.
  callOptions: (name, given) => ({ ...given, openai: { namespace: name, ...given?.openai } }),
};

/** Takes `deferred` out of the requests of a model that cannot have it, such as one behind a gateway that refuses it. */
export function deferringIfAble(way: Deferring | undefined, model: Model): Model {
  let isAble = !!way?.isKnownTo(model.name);
  return {
    ...model,
    async generate(request) {
      if (!request.deferred) return model.generate(request);
      const plain = { ...request, deferred: undefined };
      if (!isAble || (way?.declaresAll && request.deferred.tools.length > MOST_DECLARED)) return model.generate(plain);
      try {
        return await model.generate(request);
      } catch (error) {
        if (!isRefusedForm(error)) throw error;
        const reply = await model.generate(plain);
        isAble = false;
        return reply;
      }
    },
  };
}

const byName = memoised((tools: readonly ToolInfo[]) => new Map(tools.map((tool) => [tool.name, tool])));

/** Reveals each tool in `prompt`, which has one message more than the request, and gives the tools to declare. */
export function defer(
  way: Deferring,
  request: ModelRequest,
  prompt: LanguageModelV4Message[],
  wireTool: (tool: ToolInfo) => WireTool,
): WireTool[] {
  const { tools, foundIn } = request.deferred as Deferral;
  const known = byName(tools);
  const revealed = new Set<string>();
  const { callOptions } = way;
  for (const [index, message] of request.messages.entries()) {
    const written = prompt[index + 1] as LanguageModelV4Message;
    if (written.role === "tool" && message.role === "tool") {
      const content = message.results.map(({ call, text, isError }, place) => {
        const result = written.content[place] as LanguageModelV4ToolResultPart;
        // A provider refuses a reference to a tool that is gone.
        const found = isError ? [] : foundIn(call.name, text).filter((name) => known.has(name));
        const fresh = found.filter((name) => !revealed.has(name) && revealed.add(name));
        return found.length ? way.reveal(result, found, fresh) : result;
      });
      prompt[index + 1] = { ...written, content };
    } else if (written.role === "assistant" && callOptions) {
      const content = written.content.map((part) =>
        part.type === "tool-call" && revealed.has(part.toolName)
          ? { ...part, providerOptions: callOptions(part.toolName, part.providerOptions) }
          : part,
      );
      prompt[index + 1] = { ...written, content };
    }
  }
  const shown = request.tools.filter(({ name }) => !known.has(name));
  const hidden = way.declaresAll ? tools : tools.filter(({ name }) => revealed.has(name));
  return [
    ...withSpare(shown, request.spare).map(wireTool),
    ...hidden.map((tool) => ({ ...wireTool(tool), providerOptions: way.toolOptions })),
  ];
}
