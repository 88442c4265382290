// The AI SDK's UI message stream. One run is one assistant message, which has the run's id.
import type { FileInfo } from "../../core/api/run.ts";
import { isUnattended } from "../../core/text/waits.ts";
import { resultText } from "../../runtime/log/entries.ts";
import { type Call, frame, type Request, type Writer } from "./narrator.ts";

const DONE = "data: [DONE]\n\n";

/** The client answers these with `addToolOutput`, and the others with `addToolApprovalResponse`. */
export const takesOutput = ({ kind }: Pick<Request, "kind">): boolean => kind === "question" || kind === "client-tool";

export const errorTextOf = (result: unknown): string =>
  result === undefined ? "The call failed." : resultText(result);

export const filePart = ({ id, name, mediaType }: FileInfo, basePath: string): object => ({
  type: "file",
  url: `${basePath}/api/files/${id}`,
  mediaType,
  filename: name,
});

/** `providerExecuted` tells the client that the call is not its own to run, or to send a result for. */
const input = ({ id, name, arguments: args = {} }: Call, providerExecuted: boolean): string =>
  frame({ type: "tool-input-available", toolCallId: id, toolName: name, input: args, providerExecuted });

const approvalRequest = ({ id, callId, kind, url, agent, question }: Request, mayDecide?: boolean): string =>
  frame({
    type: "tool-approval-request",
    approvalId: id,
    toolCallId: callId,
    approvalDescriptor: { kind, url, agent, question, mayDecide },
  });

export function aiSdkWriter(runId: string, basePath: string): Writer {
  let blocks = 0;
  let isInStep = false;
  const endStep = (): string => (isInStep ? frame({ type: "finish-step" }) : "");
  const step = (): string => {
    const text = endStep() + frame({ type: "start-step" });
    isInStep = true;
    return text;
  };
  return {
    start: () => frame({ type: "start", messageId: runId }),
    step,
    // The client sends answers by itself only if no call of the last step is still running, as the delegating one is.
    beforeSubagent: step,
    openText: (kind) => frame({ type: `${kind}-start`, id: `${++blocks}` }),
    text: (kind, delta) => `data: {"type":"${kind}-delta","id":"${blocks}","delta":${JSON.stringify(delta)}}\n\n`,
    closeText: (kind) => frame({ type: `${kind}-end`, id: `${blocks}` }),
    retry: () => frame({ type: "reset-step" }),
    call: (call) => input(call, true),
    progress: (toolCallId, message) => frame({ type: "data-progress", data: { toolCallId, message }, transient: true }),
    source: ({ title, url }) =>
      frame(
        url
          ? { type: "source-url", sourceId: url, url, title }
          : { type: "source-document", sourceId: title, title, mediaType: "text/plain" },
      ),
    file: (file) => frame(filePart(file, basePath)),
    decided(request, approved, isNews) {
      if (takesOutput(request)) return "";
      const response = frame({ type: "tool-approval-response", approvalId: request.id, approved });
      return (isNews ? approvalRequest(request) : "") + response;
    },
    outcome({ callId: toolCallId, status, result, request }) {
      const call = { toolCallId, providerExecuted: true };
      if (status === "ok") return frame({ type: "tool-output-available", ...call, output: result ?? null });
      if (status === "rejected" && request && !takesOutput(request))
        return frame({ type: "tool-output-denied", toolCallId });
      return frame({ type: "tool-output-error", ...call, errorText: errorTextOf(result) });
    },
    end({ result: { status, usage, error, waits, handover }, pending }) {
      let text = "";
      for (const request of pending.filter(({ isNews }) => isNews)) {
        const { callId: id, tool: name, arguments: args, answerSchema } = request;
        const call = { id, name, arguments: answerSchema ? { ...(args as object), answerSchema } : args };
        text += takesOutput(request) ? input(call, false) : approvalRequest(request, request.mayDecide);
      }
      const finishReason = status === "waiting" ? "tool-calls" : status === "completed" && !error ? "stop" : "other";
      return (
        text +
        endStep() +
        frame({
          type: "finish",
          finishReason,
          messageMetadata: { status, usage, handover, waits: waits?.some(isUnattended) ? waits : undefined },
        }) +
        DONE
      );
    },
    fail: ({ message }) => frame({ type: "error", errorText: message }) + DONE,
  };
}
