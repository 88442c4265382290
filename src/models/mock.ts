import type { ToolInfo } from "../core/config/definition.ts";
import { SUGGESTED_MODELS } from "../core/config/suggested-models.ts";
import { typesOf } from "../core/json/json-schema.ts";
import type { Message, Model, ModelReply, RawCall } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";

// For the test kit, whose scripted failures have to be of the class that this build knows.
export { ModelError } from "../runtime/model/model.ts";

const PAIR = /(?:^|\s)([\w-]+)=("(?:[^"\\]|\\.)*"|'[^']*'|.*?)(?<!\s)(?=\s+[\w-]+=|\s*$)/gs;

/** `name=Ada times=2` as JSON. Values stay strings, which the tool's schema then repairs. */
function pairsToJson(text: string, { inputSchema }: ToolInfo): string | undefined {
  if (text && !/^[\w-]+=/.test(text)) return undefined;
  const pairs = [...text.matchAll(PAIR)].map(([, name = "", value = ""]) => {
    const isQuoted = /^(".*"|'.*')$/s.test(value);
    const isNull = value === "null" && !typesOf(inputSchema.properties?.[name] ?? {}).includes("string");
    return [name, isQuoted ? value.slice(1, -1).replace(/\\(["\\])/g, "$1") : isNull ? null : value];
  });
  return JSON.stringify(Object.fromEntries(pairs));
}

function callFor(text: string, tools: readonly ToolInfo[]): RawCall | undefined {
  // What a hook has added comes before the message.
  const [, name, rest = ""] = /^(?:<context>.*?<\/context>\s*)?(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
  const tool = tools.find((candidate) => candidate.name === name);
  const json = tool && (rest.startsWith("{") ? rest : pairsToJson(rest, tool));
  return tool && json ? { type: "call", wireId: "", name: tool.name, json } : undefined;
}

function introduction(tools: readonly ToolInfo[]): string {
  const usage = ({ name, inputSchema, description }: ToolInfo): string =>
    `  ${[name, ...Object.keys(inputSchema.properties ?? {}).map((key) => `${key}=…`)].join(" ")}\n      ${description.split("\n")[0]}`;
  return [
    "I am the offline mock, not a language model.",
    tools.length
      ? `Send one of these and I call that tool:\n${tools.map(usage).join("\n")}`
      : "This agent has no tools.",
    `For a real model, put a line such as "model: ${SUGGESTED_MODELS.openai}" in Agent.yaml and its key in .env.`,
  ].join("\n");
}

function reply(messages: readonly Message[], tools: readonly ToolInfo[]): ModelReply["parts"][number] {
  // The runtime's own remarks, such as the one that brings a tool's files, stand in square brackets.
  const isRemark = (message: Message): boolean => message.role === "user" && /^\[.*\]$/s.test(message.text);
  const last = messages.findLast((message) => !isRemark(message));
  if (last?.role === "tool") {
    const lines = last.results.map(
      ({ call, text, isError }) => `${call.name} ${isError ? "failed" : "returned"}: ${text}`,
    );
    return { type: "text", text: lines.join("\n") };
  }
  return (last?.role === "user" && callFor(last.text, tools)) || { type: "text", text: introduction(tools) };
}

/** A stand-in that needs no key: it calls the tool that a message names and reports the result. */
export function createModel({ provider, model }: Endpoint): Model {
  return {
    provider,
    name: model || "mock",
    async generate({ messages, tools, onDelta }) {
      const part = reply(messages, tools);
      if (part.type !== "call") onDelta(part.type, part.text);
      return { parts: [part], usage: { inputTokens: 0, outputTokens: 0 } };
    },
  };
}
