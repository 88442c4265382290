import type { FileInfo } from "../../core/api/run.ts";
import {
  type CallPart,
  type Compacted,
  type Entry,
  type Logged,
  type PrefaceMessage,
  type Preview,
  type RunEnded,
  type RunRequest,
  resultText,
  type Step,
  type ToolOutcome,
} from "../log/entries.ts";
import { messageIdsOf } from "../log/replaced-turns.ts";
import { SUMMARY_HEADING, withShorterResults } from "./compaction.ts";
import { editNotice } from "./edit-notice.ts";
import { blanked, withoutMedia } from "./leave-out.ts";
import type { Message, ShownFile, UserMessage } from "./model.ts";
import { prefaceToSay } from "./preface.ts";
import { MOST_FILE_BYTES, MOST_WEIGHT, mediaAmong, withLightFiles, withShortText } from "./shed.ts";
import { cutOff, sum, weightOf } from "./weights.ts";

const KEPT_SHARE = 0.8;

interface OpenStep {
  step: Step;
  calls: CallPart[];
  outcomes: Map<string, ToolOutcome>;
  /** By wait id, then by call id once an approver has changed the arguments. */
  askedFor: Map<string, string>;
  edits: Map<string, string>;
  shownFiles: FileInfo[];
  /** Messages that arrived meanwhile. Providers want nothing between a call and its result. */
  held: UserMessage[];
}

function promptOf({ text, outputSchema }: RunRequest): string {
  if (!outputSchema) return text;
  const schema = JSON.stringify(outputSchema);
  return `${text}\n\nGive your final answer as one JSON value that fits this JSON Schema, and nothing else:\n${schema}`;
}

const fileBytesOf = (message: Message): number =>
  message.role === "user" ? sum(mediaAmong(message.files), ({ size }) => size) : 0;

/** A session's log, folded into what a model is sent. */
export class Conversation {
  messages: Message[] = [];
  readonly wireIds = new Set<string>();
  position = 0;
  /** Of all the messages together. */
  weight = 0;
  /** The bytes of their files, which a model may hold in memory. */
  fileBytes = 0;
  /** By id: their files that have no preview yet. */
  readonly unpreviewed = new Map<string, FileInfo>();
  /** The provider's count of the last request, and the messages' weight at that time. */
  measured: { tokens: number; weight: number } | undefined;
  hasCutResults = false;
  /** What an earlier run chose for the session. */
  profile: string | undefined;
  /** The index of the current run's own message. */
  question = 0;
  /** What has been tried since the last step, to get a refused request through. */
  readonly trials = new Set<"smaller" | "simpler">();
  #beforeTrials: { messages: Message[]; question: number; unanswered: number; hasCutResults: boolean } | undefined;
  readonly #resultLimit: number;
  #open: OpenStep | undefined;
  /** Where the current run's messages begin that the model has not answered. */
  #unanswered = 0;
  /** Where the recalled text stands, or would if there were any. */
  #recalledAt: number | undefined;
  /** It takes effect with the next run, since until then its own may be retried. */
  #lastEnding: RunEnded | undefined;
  #request: RunRequest = { text: "" };
  readonly #irreducible = new Map<unknown, number>();
  readonly #messageIds = new Set<string | undefined>();

  constructor(resultLimit: number) {
    this.#resultLimit = resultLimit;
  }

  /** Whether the entry starts a turn in place of an earlier one. Only a fresh fold can take that out. */
  isRedoneBy(entry: Entry): boolean {
    return entry.type === "run.started" && this.#messageIds.has(entry.messageId);
  }

  get hasRecalled(): boolean {
    return this.#recalledAt !== undefined;
  }

  get hasUnansweredMedia(): boolean {
    return this.messages.slice(this.#unanswered).some((message) => message !== withoutMedia(message));
  }

  apply({ position, entry }: Logged): void {
    this.position = position;
    if (entry.type === "run.started") {
      this.#closeKeptCalls();
      this.#withdraw();
      this.#shed(this.weight, MOST_WEIGHT, weightOf, withShortText);
      this.#shed(this.fileBytes, MOST_FILE_BYTES, fileBytesOf, withLightFiles);
      this.#unanswered = this.messages.length;
      this.#request = entry;
      this.#sayPreface(entry.preface);
      // Another driver's message is for the model only once that has prepared it.
      if (!entry.driver) this.#say({ role: "user", text: promptOf(entry), files: entry.files });
    } else if (entry.type === "preface.screened") {
      const own = this.messages.slice(this.question);
      this.#replace(this.messages.slice(0, this.#unanswered));
      this.#sayPreface(entry.preface);
      for (const message of own) this.#push(message);
    } else if (entry.type === "run.prepared") {
      const { input = this.#request.text, context } = entry;
      const text = promptOf({
        ...this.#request,
        text: context ? `<context>\n${context}\n</context>\n\n${input}` : input,
      });
      const message: UserMessage = { role: "user", text, files: this.#request.files };
      if (this.#request.driver) this.question = this.#push(message) - 1;
      else {
        // In place, because no model has been sent this message yet.
        this.weight += text.length - promptOf(this.#request).length;
        this.messages[this.question] = message;
      }
    } else if (entry.type === "directive") this.profile = entry.profile ?? this.profile;
    else if (entry.type === "steered" || entry.type === "notice") this.#say({ role: "user", text: entry.text });
    else if (entry.type === "recalled") this.#recall(entry.text);
    else if (entry.type === "previewed") this.#addPreviews(entry.previews);
    else if (entry.type === "step") this.#applyStep(entry);
    else if (entry.type === "compacted") this.#compact(entry);
    else if (entry.type === "run.ended") {
      for (const id of messageIdsOf(this.#request)) this.#messageIds.add(id);
      this.#undoTrials();
      this.#lastEnding = entry;
    } else if (entry.type === "run.retried") {
      this.#lastEnding = undefined;
    } else if (this.#open) this.#applyToCalls(entry, this.#open);
  }

  /** Those that a failed run has kept open for a retry, which can no longer come. */
  #closeKeptCalls(): void {
    const open = this.#open;
    const result = "The run failed during this call. It may have done part of its work. Check before you repeat it.";
    for (const { id: callId } of open?.calls.filter(({ id }) => !open.outcomes.has(id)) ?? [])
      this.#applyToCalls({ type: "tool.finished", callId, status: "unknown", result }, open as OpenStep);
  }

  #sayPreface(preface?: PrefaceMessage[]): void {
    for (const message of preface ? prefaceToSay(preface, this.messages, this.#messageIds) : []) this.#push(message);
    this.question = this.messages.length;
  }

  /** Ahead of the run's messages, which no model has answered yet. */
  #recall(text: string): void {
    const at = Math.min(this.#unanswered, this.question);
    this.#recalledAt = at;
    if (!text) return;
    this.#replace(this.messages.toSpliced(at, 0, { role: "user", text }));
    this.question++;
  }

  #addPreviews(previews: Preview[]): void {
    const byId = new Map(previews.map((preview) => [preview.file, preview]));
    const dueFor = ({ id, preview }: ShownFile): Preview | undefined =>
      preview === undefined ? byId.get(id) : undefined;
    const completed = (message: Message): Message => {
      if (message.role !== "user" || !message.files?.some(dueFor)) return message;
      const texts = [message.text];
      const files = message.files.flatMap((file): ShownFile[] => {
        const due = dueFor(file);
        if (!due?.replacesFile) return [due ? { ...file, name: due.name ?? file.name, preview: due.text } : file];
        texts.push(due.text);
        return [];
      });
      return { ...message, text: texts.filter(Boolean).join("\n\n"), files };
    };
    this.#replace(this.messages.map(completed));
    this.hasCutResults ||= previews.some(({ isCut }) => isCut);
  }

  #push(message: Message): number {
    for (const file of (message.role === "user" && message.files) || [])
      if (file.preview === undefined) this.unpreviewed.set(file.id, file);
    this.weight += weightOf(message);
    this.fileBytes += fileBytesOf(message);
    return this.messages.push(message);
  }

  /** With a new array, which tells the models that what they cached is void. */
  #replace(messages: Message[]): void {
    [this.messages, this.weight, this.fileBytes] = [[], 0, 0];
    this.unpreviewed.clear();
    for (const message of messages) this.#push(message);
  }

  /** Lightens the oldest messages, with room to spare. Each keeps its place, by which compactions count. */
  #shed(
    total: number,
    most: number,
    amountOf: (message: Message) => number,
    lighten: (message: Message) => Message,
  ): void {
    if (total <= (this.#irreducible.get(lighten) ?? 0) + most) return;
    let left = total;
    const messages = this.messages.map((message) => {
      const lighter = left > most * KEPT_SHARE ? lighten(message) : message;
      left -= amountOf(message) - amountOf(lighter);
      return lighter;
    });
    // Or a session of very many short messages would be gone through again at each turn.
    this.#irreducible.set(lighten, Math.max(0, left - most * KEPT_SHARE));
    this.#replace(messages);
  }

  #say(message: UserMessage): void {
    if (this.#open) this.#open.held.push(message);
    else this.#push(message);
  }

  #undoTrials(): void {
    const before = this.#beforeTrials;
    this.#endTrials();
    if (!before) return;
    this.#replace(before.messages);
    [this.question, this.#unanswered, this.hasCutResults] = [before.question, before.unanswered, before.hasCutResults];
  }

  #endTrials(): void {
    this.#beforeTrials = undefined;
    this.trials.clear();
  }

  #withdraw(): void {
    const { withdraws, error } = this.#lastEnding ?? {};
    this.#lastEnding = undefined;
    if (!withdraws) return;
    if ((this.#recalledAt ?? 0) >= this.#unanswered) this.#recalledAt = undefined;
    const kept = this.messages.filter(({ role }, index) => index < this.#unanswered || role === "tool");
    // Any of the run's text may be what was filtered. Its calls stay, or the model would make them again.
    const from = error?.code === "content-filter" ? this.question : Infinity;
    this.#replace(kept.map((message, index) => (index < from ? message : blanked(message))));
  }

  #compact({ summary, summarised = 0, isTrial, withoutMedia: isSimpler, ...limits }: Compacted): void {
    if (isTrial) {
      const { messages, question, hasCutResults } = this;
      this.#beforeTrials ??= { messages, question, hasCutResults, unanswered: this.#unanswered };
      this.trials.add(isSimpler ? "simpler" : "smaller");
    }
    if (isSimpler)
      this.#replace(this.messages.map((each, index) => (index < this.#unanswered ? each : withoutMedia(each))));
    const before = this.weight;
    this.#replace(withShorterResults(this.messages, limits));
    this.hasCutResults ||= this.weight < before;
    if (summary === undefined) return;
    const head: Message[] = [{ role: "user", text: SUMMARY_HEADING + summary }];
    if (this.question < summarised) head.push(this.messages[this.question] as Message);
    const shift = summarised - head.length;
    this.question = this.question < summarised ? 1 : this.question - shift;
    this.#unanswered = Math.max(this.#unanswered - shift, 1);
    this.#recalledAt = this.#recalledAt && this.#recalledAt >= summarised ? this.#recalledAt - shift : undefined;
    this.#replace([...head, ...this.messages.slice(summarised)]);
  }

  #applyStep(step: Step): void {
    const { provider, model, parts, usage, asTold } = step;
    if (asTold)
      this.#unanswered = this.#push({ role: "assistant", provider, model, parts: [{ type: "text", text: asTold }] });
    if (step.isAside || step.stoppedBy === "filter") return;
    this.#endTrials();
    if (usage.inputTokens) this.measured = { tokens: usage.inputTokens, weight: this.weight };
    const calls = parts.filter((part) => part.type === "call");
    // Providers refuse an assistant message that says nothing.
    if (!calls.length && !parts.some((part) => part.type === "text" && part.text.trim())) return;
    this.#unanswered = this.#push({ role: "assistant", provider, model, parts });
    for (const { wireId } of calls) if (wireId) this.wireIds.add(wireId);
    if (!calls.length) return;
    this.#open = { step, calls, outcomes: new Map(), askedFor: new Map(), edits: new Map(), shownFiles: [], held: [] };
  }

  #applyToCalls(entry: Entry, open: OpenStep): void {
    if (entry.type === "wait.opened") open.askedFor.set(entry.id, entry.callId);
    if (entry.type === "wait.resolved" && entry.arguments)
      open.edits.set(open.askedFor.get(entry.id) ?? "", entry.argumentsAsTold ?? JSON.stringify(entry.arguments));
    if (entry.type === "file.created" && entry.toModel) open.shownFiles.push(entry.file);
    if (entry.type !== "tool.finished" || open.outcomes.set(entry.callId, entry).size < open.calls.length) return;
    const results = open.calls.map((call) => {
      const { status, result } = open.outcomes.get(call.id) as ToolOutcome;
      const edited = open.edits.get(call.id);
      const preface = edited ? editNotice(edited) : "";
      const whole = resultText(result);
      const isCut = whole.length > this.#resultLimit;
      const text = preface + (isCut ? cutOff(whole, this.#resultLimit, whole.length, call.id) : whole);
      this.hasCutResults ||= isCut;
      return { call, text: text || "[no output]", length: whole.length, isError: status !== "ok" };
    });
    this.#open = undefined;
    this.#push({ role: "tool", provider: open.step.provider, model: open.step.model, results });
    this.#shed(this.weight, MOST_WEIGHT, weightOf, withShortText);
    if (open.shownFiles.length) this.#say({ role: "user", text: "[Files from the tools]", files: open.shownFiles });
    for (const message of open.held) this.#push(message);
  }
}
