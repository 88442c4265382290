// Has the provider itself hold the answer to `outputSchema`, where it can. The prompt asks for the same in any case.
import { LRUCache } from "lru-cache";
import { isClaudeOnVertex } from "../core/config/providers.ts";
import { type Model, ModelError } from "../runtime/model/model.ts";
import { CLAUDE_BEFORE_4_5, type Endpoint, isEarlyGemini, isOpenAi } from "./endpoint.ts";
import { memoised } from "./history.ts";
import { type OutputShape, outputShapeOf } from "./output-shape.ts";
import { isRefusedForm } from "./provider-error.ts";

/** With more, Claude's grammar takes too long to compile. */
const CLAUDE_MOST_OPTIONAL = 10;
/** Local servers report a grammar that they cannot build as their own failure. */
const ABOUT_FORMAT = /json.?schema|response.?format|grammar|structured.output/i;

const shapeOf = memoised(outputShapeOf);

function isOffered(endpoint: Endpoint, { optional }: OutputShape, hasTools: boolean): boolean {
  const { type, model } = endpoint;
  const isAbleClaude = !CLAUDE_BEFORE_4_5.test(model) && optional <= CLAUDE_MOST_OPTIONAL;
  switch (type) {
    case "openai":
    case "azure":
      return true;
    case "anthropic":
      return isAbleClaude;
    case "bedrock":
      return model.includes("anthropic.claude") && isAbleClaude;
    // For Claude, a Google Cloud organisation has to allow it first.
    case "google":
    case "vertex":
      return !isClaudeOnVertex(endpoint) && (!hasTools || !isEarlyGemini(model));
    case "xai":
      return !hasTools || !/^grok-[23]/.test(model);
    // DeepSeek takes no schema, and Groq none in a stream.
    case "deepseek":
    case "groq":
    case "mock":
      return false;
    // Most servers apply the grammar to the whole reply, so that the model could call no tool.
    default:
      return !hasTools || isOpenAi(endpoint);
  }
}

export function withNativeOutput(endpoint: Endpoint, model: Model): Model {
  const refused = new LRUCache<string, true>({ maxSize: 1_000_000, sizeCalculation: (_, key) => key.length });
  return {
    ...model,
    async generate(request) {
      const shape = request.outputSchema && shapeOf(request.outputSchema);
      const hasTools = request.tools.length > 0;
      if (!shape || !isOffered(endpoint, shape, hasTools)) return model.generate(request);
      const key = JSON.stringify([hasTools, shape.schema]);
      if (refused.get(key)) return model.generate(request);
      try {
        return await model.generate({ ...request, answerFormat: { schema: shape.schema, isStrict: !shape.optional } });
      } catch (error) {
        if (!isRefusedForm(error) && !(error instanceof ModelError && ABOUT_FORMAT.test(error.message))) throw error;
        const reply = await model.generate(request);
        refused.set(key, true);
        return reply;
      }
    },
  };
}
