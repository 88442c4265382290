// What we send is written out as literals of the request types of the providers' own SDKs, and compiled.
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { SUGGESTED_MODELS } from "../../../src/core/config/suggested-models.ts";
import { REPOSITORY, tempFolder, write } from "../../support/project.mjs";
import { modelOn, OSLO, WEATHER } from "./wire.mjs";

const IMPORTS = `
import type Anthropic from "@anthropic-ai/sdk";
import type { ConverseStreamRequest } from "@aws-sdk/client-bedrock-runtime";
import type * as Google from "@google/genai";
import type { ChatCompletionCreateParamsStreaming as Groq } from "groq-sdk/resources/chat/completions";
import type { ChatRequest } from "ollama";
import type OpenAI from "openai";

/** As it travels: an enum is its value, which Gemini reads in either case. */
type Sent<T> = T extends string ? \`\${T}\` | Lowercase<\`\${T}\`> : T extends object ? { [K in keyof T]: Sent<T[K]> } : T;
type Gemini = Sent<
  Pick<Google.GenerateContentConfig, "toolConfig"> & {
    contents: Google.Content[];
    systemInstruction: Google.Content;
    tools: Google.Tool[];
    generationConfig: Google.GenerationConfig;
  }
>;
/** The server's own fields, which its JavaScript client leaves out. */
type Ollama = Omit<ChatRequest, "messages"> & {
  truncate: boolean;
  shift: boolean;
  messages: (Omit<NonNullable<ChatRequest["messages"]>[number], "tool_calls"> & {
    tool_call_id?: string;
    tool_calls?: (import("ollama").ToolCall & { id: string })[];
  })[];
};
`;

const RESPONSES = "OpenAI.Responses.ResponseCreateParamsStreaming";
const BEDROCK = 'Omit<ConverseStreamRequest, "modelId">';
const suggested = (provider) => SUGGESTED_MODELS[provider].split("/")[1];

/** `thought` is left out where it would go back in a field that only imitators of the format have. */
const CASES = [
  ["openai", RESPONSES, suggested("openai"), "Hmm."],
  ["azure", RESPONSES, "own-deployment", "Hmm."],
  ["anthropic", "Anthropic.MessageCreateParamsStreaming", "claude-haiku-4-5", "Hmm."],
  ["anthropic", "Anthropic.Beta.MessageCreateParamsStreaming", suggested("anthropic"), "Hmm."],
  ["google", "Gemini", suggested("google"), "Hmm."],
  ["bedrock", BEDROCK, undefined, "Hmm."],
  ["bedrock", BEDROCK, "us.amazon.nova-pro-v1:0"],
  ["ollama", "Ollama", undefined, "Hmm."],
  ["groq", "Groq"],
  ["openai-compatible", "OpenAI.ChatCompletionCreateParamsStreaming"],
];

const params = { temperature: 1, maxOutputTokens: 4000, seed: 7, stopSequences: ["END"], reasoning: "low" };
const files = ["image/png", "application/pdf"].map((mediaType) => ({ id: "f", name: "a", mediaType, size: 4 }));

const SEARCHES = ["openai.web_search", "anthropic.web_search_20250305", "google.google_search"].map((id, index) => ({
  ...{ name: `search${index}`, description: "", inputSchema: {} },
  provider: { id, args: {} },
}));

/** Bedrock's SDK takes bytes where its API takes Base64. */
const literalOf = (body) => JSON.stringify(body).replace(/"bytes":"[^"]*"/g, "bytes: new Uint8Array()");

async function bodiesOf([provider, , name, thought]) {
  const { ask, after } = await modelOn(provider, { name, params });
  const first = await ask([{ thought, text: "I will look.", calls: [OSLO] }]);
  const messages = [...after(first).messages, { role: "user", text: "And here?", files }];
  const deferred = { tools: [{ ...WEATHER, name: "forecast" }], foundIn: () => ["forecast"] };
  const withFound = await ask(["Rain"], { messages, deferred });
  const tools = /ollama|compatible/.test(provider) ? [] : [WEATHER, ...SEARCHES];
  const typed = await ask(["{}"], { tools, outputSchema: WEATHER.inputSchema });
  return [typed.body, first.body, (await ask(["Rain"], { messages, forbidCalls: true })).body, withFound.body];
}

test("requests with params, reasoning, calls, results, files, searches and schemas fit the types of the providers' SDKs", async () => {
  const bodies = await Promise.all(CASES.map(bodiesOf));
  const literals = CASES.flatMap(([provider, type], index) =>
    bodies[index].map((body) => `// ${provider}\n(${literalOf(body)}) satisfies ${type};`),
  );
  const control = `// @ts-expect-error\n(${JSON.stringify({ ...bodies[0][0], novel: 1 })}) satisfies ${RESPONSES};`;
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };
  const folder = tempFolder();
  write(folder, {
    "sent.mts": [IMPORTS, ...literals, control].join("\n"),
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(folder, "node_modules"), "junction");
  const compiler = path.join(REPOSITORY, "node_modules/typescript/bin/tsc");
  const outcome = await new Promise((resolve) =>
    execFile(process.execPath, [compiler, "-p", folder], (error, stdout) => resolve({ hasFailed: !!error, stdout })),
  );
  expect(outcome).toEqual({ hasFailed: false, stdout: "" });
});
