// Puts together the calls of a chat completion, from fragments that servers number, name and repeat as they like.
import type { RawCall } from "../runtime/model/model.ts";
import { fromParsed } from "./parsed-arguments.ts";

export interface CallFragment {
  index?: number;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  /** Gemini's compatible endpoint puts its thought signature here. */
  extra_content?: unknown;
}

interface OpenCall extends RawCall {
  index?: number;
  /** Where in `json` each fragment begins that opens an object, and so may start the arguments afresh. */
  restarts: number[];
  /** Whether its name came again after its arguments were whole, which is how the next call may begin. */
  isNamedAgain?: boolean;
}

const MOST_RESTARTS_TRIED = 20;

function isWholeObject(text: string): boolean {
  if (!text.trimEnd().endsWith("}")) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The text up to where its first object closes. */
function firstObjectOf(text: string): string {
  let isInString = false;
  for (let at = 0, depth = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "\\") at++;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && character === "{") depth++;
    else if (!isInString && character === "}" && --depth === 0) return text.slice(0, at + 1);
  }
  return text;
}

/** A server that parses the arguments and sends them again writes other spaces and escapes. */
const compact = (json: string): string =>
  json
    .replace(/\\u([\da-f]{4})/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/("[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?$))|\s+/gs, "$1");

/** Whether `other` says nothing that `whole` does not: it is copies of it, its start, its end or `{}`. */
function isEchoOf(whole: string, other: string): boolean {
  const said = compact(whole);
  const rest = compact(other).replaceAll(said, "");
  return rest === "{}" || said.startsWith(rest) || said.endsWith(rest) || whole.endsWith(other);
}

/** Arguments that differ from their repetition stay as they came, and the model is told that they are not JSON. */
function withoutEchoes({ json, restarts }: OpenCall): string {
  if (isWholeObject(json)) return json;
  const first = firstObjectOf(json);
  if (isWholeObject(first) && isEchoOf(first, json.slice(first.length))) return first;
  for (const start of restarts.slice(-MOST_RESTARTS_TRIED).reverse()) {
    const last = json.slice(start);
    if (!isWholeObject(last)) continue;
    const starts = [0, ...restarts.filter((at) => at < start)];
    const isEachAnEcho = starts.every((at, index) => isEchoOf(last, json.slice(at, starts[index + 1] ?? start)));
    if (isEachAnEcho || isEchoOf(last, json.slice(0, start))) return last;
  }
  return json;
}

export class ChatCalls {
  readonly #calls: OpenCall[] = [];

  /** Servers leave out, repeat and blank both `index` and `id`, so neither alone tells where a fragment belongs. */
  add({ index, id, function: piece, extra_content }: CallFragment): void {
    const name = piece?.name || "";
    const given = piece?.arguments ?? "";
    const { json, problem } = typeof given === "string" ? { json: given, problem: undefined } : fromParsed(given);
    const atIndex = (call: OpenCall): boolean => index == null || call.index === index;
    let call = this.#calls.findLast((known) => atIndex(known) && (!id || !known.wireId || known.wireId === id));
    // A few servers give every fragment of one call a new id.
    if (!call && !name) call = this.#calls.findLast(atIndex);
    if (name && name === call?.name && isWholeObject(call.json)) call.isNamedAgain = true;
    const startsAnother = call?.name && ((name && name !== call.name) || (call.isNamedAgain && json.trim()));
    if (!call || startsAnother) {
      if (!name && !json && !id) return;
      call = { type: "call", wireId: "", name: name || (call?.name ?? ""), json: "", index, restarts: [] };
      this.#calls.push(call);
    }
    call.wireId ||= id || "";
    call.name ||= name;
    if (call.json && json.trimStart().startsWith("{")) call.restarts.push(call.json.length);
    call.json += json;
    if (problem) call.problem = problem;
    if (extra_content) call.data = { extra_content };
  }

  /** A call that was sent again, under its id or with none, must not run twice. */
  finish(): RawCall[] {
    const calls: RawCall[] = [];
    const latestAt = new Map<unknown, RawCall>();
    for (const open of this.#calls) {
      const { index, restarts: _, isNamedAgain: __, ...call } = { ...open, json: withoutEchoes(open) };
      const before = latestAt.get(index);
      const isSame = before?.wireId && before.name === call.name && (!call.wireId || call.wireId === before.wireId);
      if (isSame && isEchoOf(before.json, call.json)) continue;
      if (isSame && compact(before.json) === "{}") Object.assign(before, call, { wireId: before.wireId });
      else {
        calls.push(call);
        latestAt.set(index, call);
      }
    }
    return calls;
  }
}
