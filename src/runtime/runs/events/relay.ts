import type { TextPart } from "../../log/entries.ts";
import type { Attempt, Progress } from "../../log/event-cursor.ts";
import type { Peers, RunRecord, SessionKey } from "../../store/store.ts";
import type { Feed } from "./feed.ts";

const RELAY_MS = 30;
/** Escaped, this many characters still fit one message. */
const PIECE = 1200;

interface Piece {
  /** The log position that the step follows. */
  after: number;
  number: number;
  type: TextPart["type"];
  from: number;
  text: string;
}

/** What a run has made since its last entry, sent to a follower on another machine. */
export type News = { runId: string; session: SessionKey } & ({ piece: Piece } | { report: Progress });

/** This machine's runs and their followers. */
interface Hub {
  feeds: Pick<ReadonlyMap<string, Feed>, "get">;
  tell(news: News): void;
}

interface Sent {
  attempt?: Attempt;
  text: number;
  reasoning: number;
  reports: number;
}

/** Passes the text and progress of this machine's runs to the machines that ask for them. The log makes up for losses. */
export class Relay {
  readonly #hub: Hub;
  readonly #peers: Peers;
  readonly #followed = new Map<Feed, Sent>();

  constructor(hub: Hub, peers: Peers) {
    this.#hub = hub;
    this.#peers = peers;
    peers.listen((message) => {
      if ("follow" in message) this.#serve(String(message.follow));
      else if ("runId" in message) hub.tell(message as News);
    });
  }

  follow({ id }: RunRecord): void {
    this.#peers.send({ follow: id });
  }

  #serve(runId: string): void {
    const feed = this.#hub.feeds.get(runId);
    if (!feed) return;
    if (!this.#followed.size) setImmediate(this.#sendNews);
    // From the start of the step, which a new follower lacks.
    this.#followed.set(feed, { text: 0, reasoning: 0, reports: 0 });
  }

  readonly #sendNews = (): void => {
    for (const [feed, sent] of this.#followed) {
      if (this.#hub.feeds.get(feed.run.id) === feed) this.#send(feed, sent);
      else this.#followed.delete(feed);
    }
    if (this.#followed.size) setTimeout(this.#sendNews, RELAY_MS).unref();
  };

  #send({ run, entries, attempt, progress }: Feed, sent: Sent): void {
    const send = (news: { piece: Piece } | { report: Progress }): void =>
      this.#peers.send({ runId: run.id, session: run.session, ...news } satisfies News);
    const after = entries.at(-1)?.position ?? 0;
    for (const report of progress) {
      if (report.sequence <= sent.reports || report.after < after) continue;
      send({ report: { ...report, message: report.message.slice(0, PIECE).toWellFormed() } });
      sent.reports = report.sequence;
    }
    if (attempt !== sent.attempt) Object.assign(sent, { attempt, text: 0, reasoning: 0 });
    for (const type of ["reasoning", "text"] as const) {
      while (attempt && sent[type] < attempt[type].length) {
        const text = attempt[type].slice(sent[type], sent[type] + PIECE);
        send({ piece: { after, number: attempt.number, type, from: sent[type], text } });
        sent[type] += text.length;
      }
    }
  }
}

/** The news of one run, as its follower has heard them. */
export class Heard {
  #after = 0;
  #attempt: Attempt | undefined;
  #progress: Progress[] = [];

  add(news: News): void {
    if ("report" in news) return void this.#progress.push(news.report);
    const { after, number, type, from, text } = news.piece;
    if (after !== this.#after || number !== this.#attempt?.number) this.#attempt = { number, text: "", reasoning: "" };
    this.#after = after;
    const known = this.#attempt[type].length;
    if (from <= known) this.#attempt[type] += text.slice(known - from);
  }

  /** What follows the entry at `position`. Progress is handed out once. */
  since(position: number): { attempt?: Attempt; progress: Progress[] } {
    const progress = this.#progress.filter(({ after }) => after <= position);
    this.#progress = this.#progress.filter(({ after }) => after > position);
    return { attempt: position === this.#after ? this.#attempt : undefined, progress };
  }
}
