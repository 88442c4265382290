// Whether something was said while the chat was closed. It holds from page to page within one tab of the site.
import type { News } from "./messages.ts";
import { read, write } from "./site.ts";

export interface Unread {
  /** With what the chat reports, or with nothing when it has been opened. */
  note(isOpen: boolean, news?: News): void;
  exists(): boolean;
  /** Whether the chat should load although it is closed, to find out. */
  isPossible(): boolean;
}

export function trackUnread(key: string): Unread {
  let state: Partial<News> & { seen?: string } = JSON.parse(read("sessionStorage", key) ?? "{}");
  // What is stored may be about the last visitor, so only the chat's own word counts.
  let hasReported = false;
  const isUnseen = (): boolean => !!state.latest && state.latest !== state.seen;
  return {
    note(isOpen, news) {
      hasReported ||= !!news;
      const { latest, isExpected } = news ?? state;
      state = { latest, isExpected, seen: isOpen ? latest : state.seen };
      write("sessionStorage", key, JSON.stringify(state));
    },
    exists: () => hasReported && isUnseen(),
    isPossible: () => !!state.isExpected || isUnseen(),
  };
}
