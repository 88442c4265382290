import type { ModelReply, ModelRequest, ModelError as RuntimeModelError } from "../runtime/model/model.ts";
import { shown } from "./expectations.ts";
import type { Reply, ScriptStep, SeenRequest } from "./steps.ts";

/** What a script needs of the agent that it plays in. */
export interface Stage {
  /** The built app's own class, which its loop recognises. */
  ModelError: typeof RuntimeModelError;
  crash(): Promise<never>;
}

function toPart(item: unknown): ModelReply["parts"][number] {
  if (typeof item === "string") return { type: "text", text: item };
  const { type, tool, arguments: args } = Object(item);
  if (type !== "call") throw new Error(`${shown(item)} is no step. Use text, call(), failure() or crash().`);
  return { type: "call", wireId: "", name: tool, json: JSON.stringify(args) };
}

export function streamed(reply: ModelReply, { onDelta }: ModelRequest): ModelReply {
  for (const part of reply.parts) if (part.type !== "call") onDelta(part.type, part.text);
  return reply;
}

/** One agent's replies, which are given in order. */
export class Script {
  readonly steps: ScriptStep[] = [];
  #taken = 0;

  async play(request: ModelRequest, seen: SeenRequest, { ModelError, crash }: Stage): Promise<ModelReply> {
    const step = this.steps.shift();
    this.#taken++;
    if (step === undefined)
      throw new Error(
        `${seen.agent ? `The model of ${seen.agent}` : "The model"} was asked for reply ${this.#taken}, which its script does not have.`,
      );
    const reply: Reply = typeof step === "function" ? await step(seen) : step;
    if (typeof reply === "object" && !Array.isArray(reply)) {
      if (reply?.type === "failure") throw new ModelError(reply.code, "A scripted failure.", 0);
      if (reply?.type === "crash") {
        const lost = new Promise<never>((_, reject) =>
          request.signal.addEventListener("abort", () =>
            reject(new ModelError("model-unavailable", "A scripted crash.")),
          ),
        );
        return Promise.race([lost, crash()]);
      }
    }
    return streamed({ parts: [reply].flat().map(toPart), usage: { inputTokens: 0, outputTokens: 0 } }, request);
  }
}
