// Chat completions, whole or in chunks. The agent's own tools do not appear: a client would try to run them.

import type { RunError, RunResult } from "../../core/api/run.ts";
import { noticeOfWaits } from "../../core/text/waits.ts";
import { joinTexts } from "./client-message.ts";
import { frame, type Writer } from "./narrator.ts";
import { askAbout, referenceTo } from "./openai-waits.ts";
import { type ShownRun, usageSince } from "./turn.ts";

export interface ReplyForm {
  model: string;
  /** Whether the content has to be JSON. It is then sent only once it has been checked. */
  isStructured: boolean;
  includesUsage: boolean;
  /** Whether the client names its session. */
  hasSession: boolean;
}

const BROKE_OFF = "\n\n[The answer broke off here, and starts again.]\n\n";
const CANCELLED = { code: "cancelled", message: "The run was cancelled." };
const ERROR_TYPES: Record<number, string> = {
  401: "authentication_error",
  403: "permission_error",
  429: "rate_limit_error",
};

export const errorBody = ({ code, message }: RunError, status: number): object => ({
  error: {
    message,
    type: ERROR_TYPES[status] ?? (status < 500 ? "invalid_request_error" : "server_error"),
    param: null,
    code,
  },
});

/** Why there is no answer, if there is none. */
export const failureOf = ({ status, error }: RunResult): RunError | undefined =>
  status === "cancelled" ? CANCELLED : status === "failed" ? error : undefined;

export const statusOf = ({ code }: RunError): number =>
  code === "refused" ? 400 : code === "cancelled" ? 409 : /^(token|cost)-limit$/.test(code) ? 429 : 502;

const headOf = ({ run }: ShownRun, model: string, object: string): object => ({
  id: run.id,
  object,
  created: Math.floor(run.startAt / 1000),
  model,
});

function usageOf(turn: ShownRun, result: RunResult): object {
  const usage = usageSince(turn.shownUsage, result);
  const { cacheReadTokens: cached_tokens = 0, cacheWriteTokens: cache_write_tokens, reasoningTokens } = usage;
  return {
    prompt_tokens: usage.inputTokens,
    completion_tokens: usage.outputTokens,
    total_tokens: usage.totalTokens,
    ...((cached_tokens || cache_write_tokens) && { prompt_tokens_details: { cached_tokens, cache_write_tokens } }),
    ...(reasoningTokens && { completion_tokens_details: { reasoning_tokens: reasoningTokens } }),
  };
}

/** A source stands for the whole answer, so it marks no span of the text. */
const annotationsOf = ({ sources }: RunResult): object[] | undefined =>
  sources?.flatMap(({ title, url }) =>
    url ? { type: "url_citation", url_citation: { url, title, start_index: 0, end_index: 0 } } : [],
  );

/** What the protocol has no field for. */
const extrasOf = ({ runId, sessionId, status, approvals, files, handover }: RunResult): object => ({
  agentfold: { runId, sessionId, status, approvals, files, handover },
});

/** What follows the model's own text. A call has the id of the pending item, which leads back to the run. */
function closingOf(
  form: ReplyForm,
  result: RunResult,
  decidable: Set<string>,
): { text: string; calls?: object[]; reason: string } {
  const { approvals, data, error } = result;
  const calls = approvals
    .filter(({ kind }) => kind === "client-tool")
    .map(({ id, tool, arguments: args }) => ({
      id,
      type: "function",
      function: { name: tool, arguments: JSON.stringify(args) },
    }));
  if (calls.length) return { text: "", calls, reason: "tool_calls" };
  if (approvals.length) return { text: askAbout(approvals, decidable), reason: "stop" };
  if (result.status === "waiting") return { text: noticeOfWaits(result), reason: "stop" };
  if (result.handover && !form.hasSession) return { text: referenceTo(result.runId), reason: "stop" };
  const reason = !error ? "stop" : error.code.includes("filter") ? "content_filter" : "length";
  return { text: data === undefined ? "" : JSON.stringify(data), reason };
}

/** Where JSON is expected, anything else is a refusal, which clients do not try to parse. */
const fieldFor = ({ isStructured }: ReplyForm, { data }: RunResult): string =>
  isStructured && data === undefined ? "refusal" : "content";

export function completionOf(turn: ShownRun, form: ReplyForm, result: RunResult, decidable: Set<string>): object {
  const { text, calls, reason } = closingOf(form, result, decidable);
  const said = joinTexts([form.isStructured && result.status !== "queued" ? "" : result.output, text]);
  const message = {
    role: "assistant",
    content: null,
    refusal: null,
    [fieldFor(form, result)]: said || (calls ? null : ""),
    tool_calls: calls,
    annotations: annotationsOf(result),
  };
  return {
    ...headOf(turn, form.model, "chat.completion"),
    choices: [{ index: 0, message, logprobs: null, finish_reason: reason }],
    usage: usageOf(turn, result),
    ...extrasOf(result),
  };
}

export function chunkWriter(turn: ShownRun, form: ReplyForm): Writer {
  const head = headOf(turn, form.model, "chat.completion.chunk");
  const opening = `data: ${JSON.stringify(head).slice(0, -1)},"choices":[{"index":0,"finish_reason":null,"delta":`;
  const chunk = (delta: object): string => `${opening}${JSON.stringify(delta)}}]}\n\n`;
  const fail = (error: RunError): string => frame(errorBody(error, statusOf(error)));
  let hasText = false;
  /** Goes before the next text. */
  let gap = "";
  return {
    start: () => chunk({ role: "assistant", content: form.isStructured ? null : "" }),
    catchUp() {
      [hasText, gap] = [false, ""];
      return "";
    },
    step() {
      gap = hasText ? "\n\n" : "";
      return "";
    },
    text(kind, delta) {
      if (kind === "reasoning") return chunk({ reasoning_content: delta });
      if (form.isStructured) return "";
      const content = gap + delta;
      [hasText, gap] = [true, ""];
      return chunk({ content });
    },
    retry() {
      if (hasText && !gap) gap = BROKE_OFF;
      return "";
    },
    end({ result, pending }) {
      const failure = failureOf(result);
      if (failure) return fail(failure);
      const { text, calls, reason } = closingOf(
        form,
        result,
        new Set(pending.flatMap((item) => (item.mayDecide ? item.id : []))),
      );
      const last = { ...head, choices: [{ index: 0, delta: {}, finish_reason: reason }], ...extrasOf(result) };
      return [
        text && chunk({ [fieldFor(form, result)]: hasText ? `\n\n${text}` : text }),
        result.sources && chunk({ annotations: annotationsOf(result) }),
        calls && chunk({ tool_calls: calls.map((call, index) => ({ index, ...call })) }),
        frame(last),
        form.includesUsage ? frame({ ...head, choices: [], usage: usageOf(turn, result) }) : "",
        "data: [DONE]\n\n",
      ].join("");
    },
    fail,
  };
}
