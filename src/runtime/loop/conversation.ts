import type { FileInfo } from "../../core/run.ts";
import type { ApprovalDecided, CallPart, Entry, Logged, RunRequest, Step, ToolOutcome } from "../log-entry.ts";
import type { Message, UserMessage } from "../model.ts";

interface OpenStep {
  step: Step;
  calls: CallPart[];
  outcomes: Map<string, ToolOutcome>;
  /** By approval id, then by call id once an approver has changed the arguments. */
  askedFor: Map<string, string>;
  edits: Map<string, ApprovalDecided["arguments"]>;
  shownFiles: FileInfo[];
  /** Messages that arrived meanwhile. Providers want nothing between a call and its result. */
  held: UserMessage[];
}

function promptOf({ text, outputSchema }: RunRequest): string {
  if (!outputSchema) return text;
  const schema = JSON.stringify(outputSchema);
  return `${text}\n\nGive your final answer as one JSON value that fits this JSON Schema, and nothing else:\n${schema}`;
}

function capped(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const notice = `[Cut off: these are the first ${limit} of ${text.length} characters. Ask for less to see the rest.]`;
  return `${text.slice(0, limit).toWellFormed()}\n${notice}`;
}

/** A session's log, folded into what a model is sent. */
export class Conversation {
  messages: Message[] = [];
  readonly wireIds = new Set<string>();
  position = 0;
  /** Roughly how many characters the messages hold. */
  size = 0;
  readonly #resultLimit: number;
  #open: OpenStep | undefined;
  /** Where the current run's messages begin that the model has not answered. */
  #unanswered = 0;
  #request: RunRequest = { text: "" };

  constructor(resultLimit: number) {
    this.#resultLimit = resultLimit;
  }

  apply({ position, entry }: Logged): void {
    this.position = position;
    if (entry.type === "run.started") {
      this.#unanswered = this.messages.length;
      this.#request = entry;
      this.#say({ role: "user", text: promptOf(entry), files: entry.files });
    } else if (entry.type === "run.prepared") {
      const { input = this.#request.text, context } = entry;
      const text = promptOf({
        ...this.#request,
        text: context ? `<context>\n${context}\n</context>\n\n${input}` : input,
      });
      // In place, because no model has been sent this message yet.
      this.messages[this.#unanswered] = { role: "user", text, files: this.#request.files };
      this.size += text.length;
    } else if (entry.type === "steered" || entry.type === "notice") this.#say({ role: "user", text: entry.text });
    else if (entry.type === "step") this.#applyStep(entry);
    else if (entry.type === "run.ended") {
      if (entry.withdraws) {
        this.messages = this.messages.filter(({ role }, index) => index < this.#unanswered || role !== "user");
      }
    } else if (this.#open) this.#applyToCalls(entry, this.#open);
  }

  #say(message: UserMessage): void {
    this.size += (message.files ?? []).reduce((size, file) => size + file.size, message.text.length);
    (this.#open?.held ?? this.messages).push(message);
  }

  #applyStep(step: Step): void {
    const { provider, model, parts } = step;
    const calls = parts.filter((part) => part.type === "call");
    // Providers refuse an assistant message that says nothing.
    if (!calls.length && !parts.some((part) => part.type === "text" && part.text.trim())) return;
    this.#unanswered = this.messages.push({ role: "assistant", provider, model, parts });
    for (const part of parts) this.size += part.type === "call" ? JSON.stringify(part).length : part.text.length;
    for (const { wireId } of calls) if (wireId) this.wireIds.add(wireId);
    if (!calls.length) return;
    this.#open = { step, calls, outcomes: new Map(), askedFor: new Map(), edits: new Map(), shownFiles: [], held: [] };
  }

  #applyToCalls(entry: Entry, open: OpenStep): void {
    if (entry.type === "approval.requested") open.askedFor.set(entry.id, entry.callId);
    if (entry.type === "approval.decided") open.edits.set(open.askedFor.get(entry.id) ?? "", entry.arguments);
    if (entry.type === "file.created" && entry.toModel) open.shownFiles.push(entry.file);
    if (entry.type !== "tool.finished" || open.outcomes.set(entry.callId, entry).size < open.calls.length) return;
    const results = open.calls.map((call) => {
      const { status, result } = open.outcomes.get(call.id) as ToolOutcome;
      const edited = open.edits.get(call.id);
      const preface = edited ? `[The approver changed the arguments to ${JSON.stringify(edited)}]\n` : "";
      const text = preface + capped(typeof result === "string" ? result : JSON.stringify(result), this.#resultLimit);
      this.size += text.length;
      return { call, text: text || "[no output]", isError: status !== "ok" };
    });
    this.#open = undefined;
    this.messages.push({ role: "tool", provider: open.step.provider, model: open.step.model, results });
    if (open.shownFiles.length) this.#say({ role: "user", text: "[Files from the tools]", files: open.shownFiles });
    this.messages.push(...open.held);
  }
}
