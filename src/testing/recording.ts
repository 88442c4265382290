import fs from "node:fs";
import path from "node:path";
import * as z from "zod";
import { sha256 } from "../compiler/project/hash.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";
import { readTextFile } from "../core/system/text-file.ts";
import type { Host } from "../engine/host.ts";
import type { Model, ModelReply, ModelRequest } from "../runtime/model/model.ts";
import { streamed } from "./script.ts";

const Exchange = z.object({
  agent: z.string().optional(),
  model: z.string(),
  /** A hash of the instructions and the tools. */
  prompt: z.string(),
  /** A hash of the first message, which tells apart conversations that run side by side. */
  thread: z.string(),
  after: z.string(),
  reply: z.object({
    parts: z.array(
      z.union([
        z.object({ type: z.enum(["text", "reasoning"]), text: z.string() }),
        z.object({ type: z.literal("call"), name: z.string(), json: z.string(), problem: z.string().optional() }),
      ]),
    ),
    usage: z.object({
      inputTokens: z.number(),
      outputTokens: z.number(),
      cacheReadTokens: z.number().optional(),
      cacheWriteTokens: z.number().optional(),
      reasoningTokens: z.number().optional(),
    }),
    stoppedBy: z.enum(["length", "filter"]).optional(),
  }),
});
type Exchange = z.infer<typeof Exchange>;

/** Parsing also drops whatever else a reply holds, such as a provider's ids and signatures. */
const RecordingFile = z.object({ version: z.literal(1), inputs: z.array(z.string()), exchanges: z.array(Exchange) });

const ADVICE = 'Record it with "agentfold test --record", or with AGENTFOLD_RECORD=1 under another runner.';
const SECRET_NAME = /KEY|TOKEN|SECRET|PASSW|CREDENTIAL|DATABASE_URL/i;

const hashOf = (value: unknown): string => sha256(JSON.stringify(value)).slice(0, 16);

/** Leaves out what may differ between two runs of one test: results, and what a hook adds, such as the date. */
function situationOf({ messages, tools }: ModelRequest, host: Host): Omit<Exchange, "model" | "reply"> {
  const [first, last] = [messages[0], messages.at(-1)];
  const results =
    last?.role === "tool" && last.results.map(({ call, isError }) => `${call.name} ${isError ? "failed" : "returned"}`);
  return {
    agent: host.id,
    prompt: hashOf([
      host.instructions,
      tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]),
    ]),
    thread: hashOf(first?.role === "user" && first.text),
    after: results ? results.join(", ") : "a message",
  };
}

/** A real model's replies in one test. */
export interface Recording {
  generate(model: Model, request: ModelRequest, host: Host): Promise<ModelReply>;
  /** Called with each message that the test sends. */
  onInput(text: string): void;
  /** Called whenever a run has come to rest without failing. */
  onRest(host: Host): void;
}

function masked<Value>(value: Value, env: Env, { secrets }: Host): Value {
  // Looking a value up makes it one of those that are masked.
  for (const name of Object.keys(env)) if (SECRET_NAME.test(name)) secrets.find(name);
  return JSON.parse(JSON.stringify(value, (_, item) => (typeof item === "string" ? secrets.mask(item) : item)));
}

export function record(file: string, env: Env): Recording {
  const [inputs, exchanges]: [string[], Exchange[]] = [[], []];
  return {
    async generate(model, request, host) {
      if (model.provider === "mock" && !host.id)
        throw new Error(
          'The model is the mock, which needs no recording. Name a real one with "--record --model MODEL".',
        );
      const situation = situationOf(request, host);
      const reply = await model.generate(request);
      exchanges.push({ ...situation, model: `${model.provider}/${model.name}`, reply });
      return reply;
    },
    onInput: (text) => void inputs.push(hashOf(text)),
    onRest(host) {
      const content = masked(RecordingFile.parse({ version: 1, inputs, exchanges }), env, host);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, `${JSON.stringify(content, null, 2)}\n`);
    },
  };
}

function read(file: string): z.infer<typeof RecordingFile> {
  if (!fs.existsSync(file)) throw new AgentfoldError("no-recording", `There is no recording ${file}. ${ADVICE}`);
  try {
    return RecordingFile.parse(JSON.parse(readTextFile(file)));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new AgentfoldError("invalid-recording", `The recording ${file} is damaged. ${ADVICE}\n${reason}`);
  }
}

export function replay(file: string): Recording {
  const { inputs, exchanges } = read(file);
  const stale = (reason: string): Error =>
    new AgentfoldError("stale-recording", `The recording ${file} no longer fits: ${reason}. ${ADVICE}`);
  return {
    async generate(_model, request, host) {
      const { agent, prompt, thread, after } = situationOf(request, host);
      const own = exchanges.filter((exchange) => exchange.agent === agent);
      const next = own.find((exchange) => exchange.thread === thread) ?? own[0];
      if (!next) throw stale("the model was asked more often than then");
      if (next.prompt !== prompt) throw stale("the instructions or the tools have changed");
      if (next.after !== after) throw stale(`it has a reply to "${next.after}", and one to "${after}" is needed`);
      exchanges.splice(exchanges.indexOf(next), 1);
      const parts = next.reply.parts.map((part) => (part.type === "call" ? { ...part, wireId: "" } : part));
      return streamed({ ...next.reply, parts }, request);
    },
    onInput(text) {
      if (inputs.shift() !== hashOf(text)) throw stale(`it was not made with the message ${JSON.stringify(text)}`);
    },
    onRest() {},
  };
}
