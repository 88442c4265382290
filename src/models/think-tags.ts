// Servers that do not parse a model's reasoning leave it at the start of the answer, between tags.
import type { TextPart } from "../runtime/log/entries.ts";
import type { ModelReply, ModelRequest } from "../runtime/model/model.ts";

type Say = ModelRequest["onDelta"];

const CLOSING_TAGS = new Map([
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<reasoning>", "</reasoning>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
]);
const OPENING_TAGS = [...CLOSING_TAGS.keys()];
/** Some chat templates write the opening tag themselves, so that the answer holds only this. */
const LONE_CLOSING_TAG = /(?<![`"' ])<\/think>[ \t]*\n\s*/;

/** How many characters at the end of `text` could be the start of `tag`. */
function overlap(text: string, tag: string): number {
  let length = Math.min(tag.length - 1, text.length);
  while (length && !text.endsWith(tag.slice(0, length))) length--;
  return length;
}

/** A format that the prompt asks for belongs to the answer. */
function isAskedFor(tag: string, { instructions, messages }: ModelRequest): boolean {
  if (tag === "<think>") return false;
  return instructions.includes(tag) || messages.some((message) => "text" in message && message.text.includes(tag));
}

/** Passes text on as reasoning or as answer. It holds back only what may turn out to be a tag. */
export class ThinkTags {
  readonly #request: ModelRequest;
  readonly #say: Say;
  #place: "before" | "inside" | "after" | "answer" = "before";
  #held = "";
  /** The opening tag, once it has come. */
  tag: string | undefined;

  constructor(request: ModelRequest, say: Say) {
    this.#request = request;
    this.#say = say;
  }

  add(piece: string): void {
    const text = this.#held + piece;
    this.#held = "";
    if (this.#place === "answer") this.#say("text", text);
    else if (this.#place === "inside") this.#addThought(text);
    else if (this.#place === "before") this.#addStart(text);
    else if (text.trim()) this.#moveTo("answer", text.trimStart());
  }

  #addStart(text: string): void {
    const start = text.trimStart();
    const tag = OPENING_TAGS.find((each) => start.startsWith(each) || each.startsWith(start));
    if (tag && start.length < tag.length) this.#held = text;
    else if (!tag || isAskedFor(tag, this.#request)) this.#moveTo("answer", text);
    else {
      this.tag = tag;
      this.#moveTo("inside", start.slice(tag.length));
    }
  }

  end(): void {
    if (this.#held) this.#say(this.#place === "inside" ? "reasoning" : "text", this.#held);
  }

  #moveTo(place: "inside" | "after" | "answer", rest: string): void {
    this.#place = place;
    this.add(rest);
  }

  #addThought(text: string): void {
    const closing = CLOSING_TAGS.get(this.tag ?? "") ?? "";
    const found = text.indexOf(closing);
    const end = found < 0 ? text.length - overlap(text, closing) : found;
    if (end) this.#say("reasoning", text.slice(0, end));
    if (found < 0) this.#held = text.slice(end);
    else this.#moveTo("after", text.slice(end + closing.length));
  }
}

/** Takes the reasoning out of a whole reply's first text. */
export function withThoughtApart(parts: ModelReply["parts"], request: ModelRequest): ModelReply["parts"] {
  const at = parts.findIndex(({ type }) => type === "text");
  const part = parts[at];
  if (part?.type !== "text") return parts;
  const said = { text: "", reasoning: "" };
  const tags = new ThinkTags(request, (type, text) => (said[type] += text));
  tags.add(part.text);
  tags.end();
  if (!tags.tag) {
    const lone = at === 0 && !part.text.includes("<think>") && LONE_CLOSING_TAG.exec(part.text);
    if (!lone) return parts;
    [said.reasoning, said.text] = [part.text.slice(0, lone.index), part.text.slice(lone.index + lone[0].length)];
  }
  const thought: TextPart = { type: "reasoning", text: said.reasoning, data: { tag: tags.tag ?? "<think>" } };
  return parts.toSpliced(at, 1, thought, ...(said.text || part.data ? [{ ...part, text: said.text }] : []));
}

/** Reasoning that came between tags, as the model wrote it. */
export function taggedThought({ text, data }: TextPart): string | undefined {
  const closing = CLOSING_TAGS.get(data?.tag as string);
  return closing && `${data?.tag}${text}${closing}`;
}
