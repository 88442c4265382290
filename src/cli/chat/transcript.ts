import { Marked } from "@earendil-works/pi-tui";
import type { RunEvent, RunResult } from "../../core/api/run.ts";
import type { Session } from "../../core/api/session.ts";
import { labelOf, noticeOfHandover, withLabel } from "../../core/text/handover.ts";
import { isUnattended, noticeOfWaits } from "../../core/text/waits.ts";
import { callRows, fileRows, markdownRows, messageRows, type ShownCall, textRows } from "./rows.ts";
import type { Screen } from "./screen.ts";
import { bad, dim, type Paint, warning } from "./style.ts";

const REPLAYED_MESSAGES = 40;
const SHOWN_CALLS = 5;
const SHOWN_REASONING = 2;
/** In characters. Of a longer block, such as a whole file, only the end is drawn until it is complete. */
const LONGEST_LIVE = 8000;

const markdown = new Marked();

/** Turns a run's events into rows: finished ones for the scrollback, and live ones for what is under way. */
export class Transcript {
  readonly #screen: Screen;
  readonly #calls = new Map<string, ShownCall>();
  /** The part of the step's text that is not printed yet. */
  #text = "";
  #isTextPrinted = false;
  /** The length of the text when it last had no whole block to print. */
  #triedAt = 0;
  #reasoning = "";
  #live: { text: string; width: number; rows: readonly string[] } | undefined;
  #lastKind = "";

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** An empty row parts everything but the rows of one kind, such as a run of tool calls. */
  print(rows: readonly string[], kind = ""): void {
    if (!rows.length) return;
    this.#screen.print(kind && kind === this.#lastKind ? rows : ["", ...rows]);
    this.#lastKind = kind;
  }

  say(text: string, paint: Paint, kind?: string): void {
    this.print(textRows(text, this.#screen.width, paint), kind);
  }

  replay({ title, messages }: Session): void {
    const { width } = this.#screen;
    const skipped = messages.length - REPLAYED_MESSAGES;
    this.say(`── ${title}${skipped > 0 ? ` (${skipped} earlier messages: see /export)` : ""} ──`, dim);
    for (const { role, author, text, files, toolCalls } of messages.slice(-REPLAYED_MESSAGES)) {
      const attached = files.flatMap((file) => fileRows(file, width));
      if (role === "user") this.print([...messageRows(text, width), ...attached]);
      else {
        this.print(markdownRows(withLabel({ author }, text), width));
        this.print([...toolCalls.flatMap((call) => callRows(call, width)), ...attached], "call");
      }
    }
  }

  event(event: RunEvent): void {
    const { width } = this.#screen;
    if (event.type === "text.delta") this.#text += labelOf(event.author) + event.text;
    else if (event.type === "reasoning.delta") this.#reasoning = (this.#reasoning + event.text).slice(-1000);
    else if (event.type === "step.retried") {
      this.#text = "";
      this.say(`The model failed, and is asked again.${this.#isTextPrinted ? " Disregard the above." : ""}`, warning);
    }
    this.#screen.refresh();
    if (event.type === "text.delta" || event.type === "reasoning.delta") return;
    this.#finishText();
    if (event.type === "tool.started") this.#calls.set(event.callId, { ...event });
    else if (event.type === "tool.progress")
      Object.assign(this.#calls.get(event.callId) ?? {}, { progress: event.message });
    else if (event.type === "tool.finished") {
      this.print(callRows({ ...this.#calls.get(event.callId), ...event }, width), "call");
      this.#calls.delete(event.callId);
    } else if (event.type === "run.waiting" && event.result.waits?.some(isUnattended))
      this.say(noticeOfWaits(event.result), dim);
    else if (event.type === "run.finished") this.#finish(event.result);
  }

  /** For when a turn is over, however it ended. */
  settle(): void {
    this.#finishText();
    this.#calls.clear();
  }

  /** At most `room` rows. */
  liveRows(width: number, room: number, spinner: string): string[] {
    const calls = [...this.#calls.values()].slice(-SHOWN_CALLS).flatMap((call) => callRows(call, width, spinner));
    const thought = this.#text ? "" : this.#reasoning.replace(/\s+/g, " ").trim().toWellFormed();
    const thoughts = thought ? textRows(thought, width, dim).slice(-SHOWN_REASONING) : [];
    if (this.#textRows(width).length >= room) this.#printWholeBlocks();
    const rows = [...this.#textRows(width), ...thoughts, ...calls];
    const joinsCalls = rows.length === calls.length && this.#lastKind === "call";
    return rows.length ? [...(joinsCalls ? [] : [""]), ...rows].slice(-room) : [];
  }

  #textRows(width: number): readonly string[] {
    const text = this.#text;
    if (this.#live?.text !== text || this.#live.width !== width) {
      const tail = text.length > LONGEST_LIVE && text.slice(-LONGEST_LIVE).toWellFormed();
      const rows = tail ? textRows(tail, width) : markdownRows(text, width);
      this.#live = { text, width, rows };
    }
    return this.#live.rows;
  }

  /** Only the last block can still change its shape, but a list may go on after an empty line, so two stay. */
  #printWholeBlocks(): void {
    if (this.#text.length < this.#triedAt * 1.1) return;
    this.#triedAt = this.#text.length;
    const text = this.#text.replaceAll("\r\n", "\n");
    let blocks: { type: string; raw: string }[];
    try {
      blocks = markdown.lexer(text);
    } catch {
      return;
    }
    const starts = blocks.flatMap(({ type }, index) => (type === "space" ? [] : [index]));
    const whole = blocks
      .slice(0, starts.at(-2) ?? 0)
      .map(({ raw }) => raw)
      .join("");
    if (!whole || !text.startsWith(whole)) return;
    this.print(markdownRows(whole.trimEnd(), this.#screen.width));
    this.#text = text.slice(whole.length);
    this.#isTextPrinted = true;
    this.#triedAt = 0;
  }

  #finishText(): void {
    this.print(markdownRows(this.#text.trimEnd(), this.#screen.width));
    [this.#text, this.#reasoning, this.#isTextPrinted, this.#triedAt] = ["", "", false, 0];
  }

  #finish(result: RunResult): void {
    const { status, error, files, action } = result;
    if (noticeOfHandover(result)) this.say(noticeOfHandover(result), dim);
    const offered = action?.type === "save-file" ? [] : files;
    this.print(offered.flatMap((file) => fileRows(file, this.#screen.width, ": keep it with /save")));
    if (error) this.say(error.message, status === "failed" ? bad : warning);
    if (status === "cancelled") this.say("Cancelled.", warning);
  }
}
