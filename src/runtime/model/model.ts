import type { FileInfo, Source, Usage } from "../../core/api/run.ts";
import type { ToolInfo } from "../../core/config/definition.ts";
import { costAt, type Rate } from "../../core/config/prices.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import type { Offer } from "../calls/tools/tool.ts";
import type { CallPart, ProviderData, Step, StepPart, TextPart } from "../log/entries.ts";

export interface ShownFile extends FileInfo {
  /** Its text, or the start of that, for a model that is not sent the file itself. */
  preview?: string;
}

export interface UserMessage {
  role: "user";
  text: string;
  files?: ShownFile[];
}

export interface AssistantMessage {
  role: "assistant";
  provider: string;
  model: string;
  parts: StepPart[];
}

export interface ToolMessage {
  role: "tool";
  /** The provider and model that made the calls. */
  provider: string;
  model: string;
  /** `length` is that of the whole result, of which `text` may be only the start. */
  results: { call: CallPart; text: string; length: number; isError: boolean }[];
}

/** Messages never change, so a model may cache what it derives from one. */
export type Message = UserMessage | AssistantMessage | ToolMessage;

export interface ModelRequest extends Offer {
  /** The same array, grown at its end, for as long as the earlier messages stand. */
  messages: readonly Message[];
  /** A tool that may join the others in a later step. */
  spare?: ToolInfo;
  /** Set when the model has to answer in words. */
  forbidCalls: boolean;
  /** Set if the answer is a summary, which `beforeContent` has yet to see. */
  isSummary?: boolean;
  /** Set if the attempt before this one failed. */
  isRetry?: boolean;
  /** What the answer has to fit. The messages say so too. */
  outputSchema?: JsonSchema;
  /** The part of it that the provider is to enforce. It is strict if every property is required. */
  answerFormat?: { schema: JsonSchema; isStrict: boolean };
  signal: AbortSignal;
  readFile(id: string): Promise<Uint8Array>;
  onDelta(type: TextPart["type"], text: string): void;
}

export interface RawCall {
  type: "call";
  wireId: string;
  name: string;
  /** As the model wrote them: perhaps empty, cut off or not JSON. */
  json: string;
  /** Set if the arguments are known to be damaged. It completes "the JSON of its arguments …". */
  problem?: string;
  data?: ProviderData;
}

export interface ModelReply {
  /**
   * The text parts together equal the text deltas together, and so for reasoning. The one exception is reasoning that
   * only its closing tag gives away: it was streamed as text.
   */
  parts: (TextPart | RawCall)[];
  usage: Usage;
  sources?: Source[];
  /** A reply that a filter or a refusal stopped holds no calls. */
  stoppedBy?: Step["stoppedBy"];
  /** Why it was refused or filtered, in the provider's words, if it gave any. */
  refusal?: string;
  /** Set if the text is no answer but a call in the model's own notation, which the server did not parse. */
  isCallAsText?: boolean;
}

export interface Model {
  provider: string;
  name: string;
  rates?: Rate[];
  /** In tokens, from the settings or else from the bundled table. */
  contextWindow?: number;
  maxOutputTokens?: number;
  /** The same for models that are called at one address with one key, and so share an outage. It holds no secret. */
  account?: string;
  /** What the ids of the tools that its provider runs start with. */
  toolMaker?: string;
  /** A hash of the settings that shape its requests. */
  setup?: string;
  /** Rejects with a `ModelError`. */
  generate(request: ModelRequest): Promise<ModelReply>;
}

export const costOf = ({ rates = [] }: Model, usage: Usage): number | undefined => costAt(rates, usage, Date.now());

/** As the reason of a signal that is aborted from the start, it is given the body that would have been sent. */
export class DryRun {
  body: string | undefined;
}

export type ModelFailure =
  "model-unavailable" | "model-rate-limited" | "model-quota" | "model-auth" | "model-not-found" | "model-rejected";

export class ModelError extends Error {
  readonly code: ModelFailure;
  readonly retryAfterMs: number | undefined;
  /** Set if the provider refused the request for its length. */
  isTooLong = false;
  /** Set if the provider is well, but the model wrote what it could not parse. Asking again at once may help. */
  isBadGeneration = false;
  /** Set if the provider's moderation refused the request, so that no smaller or simpler one will pass. */
  isFiltered = false;
  /** Set if the provider counted the tokens of the reply that failed. */
  usage: Usage | undefined;

  constructor(code: ModelFailure, message: string, retryAfterMs?: number) {
    super(message);
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }
}

export const isTemporaryModelError = ({ code, isBadGeneration }: ModelError): boolean =>
  !isBadGeneration && (code === "model-unavailable" || code === "model-rate-limited");

export const asksForPause = ({ code, retryAfterMs }: ModelError): boolean =>
  code === "model-rate-limited" || retryAfterMs !== undefined;
