import { type Logged, textOf } from "../../runtime/log/entries.ts";

/** One turn of a session, as a model has seen it. */
export interface Exchange {
  at: number;
  text: string;
}

/** The entries that `exchangesIn` needs. */
export const SPOKEN = ["run.started", "run.prepared", "steered", "step", "run.ended"] as const;

/** Indexing blocks the event loop, so one huge message must not take long. */
const LONGEST_MESSAGE = 100_000;

interface Turn {
  at: number;
  lines: { speaker: "User" | "Agent"; text: string }[];
  /** Whether its message has reached a model. One that has not may be a command, or not screened yet. */
  isHeard: boolean;
}

const exchangeOf = ({ at, lines }: Turn): Exchange => ({
  at,
  text: lines
    .flatMap(({ speaker, text }) =>
      text.trim() ? `${speaker}: ${text.trim().slice(0, LONGEST_MESSAGE).toWellFormed()}` : [],
    )
    .join("\n"),
});

/** Leaves out what hooks have refused or taken out, since a search would bring that before a model after all. */
export async function* exchangesIn(log: AsyncIterable<Logged>): AsyncGenerator<Exchange> {
  let turn: Turn | undefined;
  let isWithdrawn = false;
  for await (const { at, entry } of log) {
    if (entry.type === "run.started") {
      if (turn?.isHeard && !isWithdrawn) yield exchangeOf(turn);
      [turn, isWithdrawn] = [{ at, lines: [{ speaker: "User", text: entry.text }], isHeard: false }, false];
    } else if (!turn) continue;
    else if (entry.type === "run.prepared" && entry.input !== undefined)
      turn.lines[0] = { speaker: "User", text: entry.input };
    else if (entry.type === "steered") turn.lines.push({ speaker: "User", text: entry.text });
    else if (entry.type === "step" && !entry.isAside && entry.stoppedBy !== "filter") {
      turn.isHeard = true;
      turn.lines.push({ speaker: "Agent", text: textOf(entry.parts) });
    } else if (entry.type === "run.ended") isWithdrawn = !!entry.withdraws;
  }
  if (turn?.isHeard && !isWithdrawn) yield exchangeOf(turn);
}
