import { createParser } from "eventsource-parser";
import { fromStream } from "./provider-error.ts";

export interface EventReader {
  feed(text: string): void;
  end(): void;
}

const LONGEST_STRAY_TEXT = 64 * 1024;

/** Reads server-sent events. It throws the errors that servers send outside an event's JSON. */
export function eventReader(onData: (data: string) => void): EventReader {
  let stray = "";
  let unfinished = "";
  const parser = createParser({
    onEvent({ event, data }) {
      if (event === "error") throw fromStream(data);
      onData(data);
    },
    onError({ field, value, line = "" }) {
      // llama.cpp's form.
      if (field === "error") throw fromStream(value);
      if (stray.length < LONGEST_STRAY_TEXT) stray += line;
    },
  });
  return {
    // In whole lines, because the parser drops the start of one that is not a field of an event.
    feed(text) {
      const end = text.lastIndexOf("\n") + 1 || text.lastIndexOf("\r") + 1;
      if (end) parser.feed(unfinished + text.slice(0, end));
      unfinished = end ? text.slice(end) : unfinished + text;
    },
    end() {
      // Some servers end without the blank line after their last event.
      parser.feed(`${unfinished}\n\n`);
      // Gemini and some gateways put a plain error body where events belong.
      if (/^\s*(\[\s*)?\{/.test(stray) && /"(error|detail)"/.test(stray)) throw fromStream(stray);
    },
  };
}
