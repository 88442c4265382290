import type { Store } from "../../engine/store/store.ts";
import type { Peers, SessionKey } from "../../runtime/store/store.ts";

const GATHER_MS = 25;
/** NOTIFY takes payloads of under 8,000 bytes. */
const SESSIONS_A_MESSAGE = 400;

type Message = { from: string } & ({ sessions: SessionKey[] | "all" } | { peer: object });

/**
 * What nodes tell each other. It only wakes: the tables hold the truth. It is sent in batches after the commits,
 * because a NOTIFY inside a transaction makes all such commits queue for one lock.
 */
export class Messages implements Peers {
  readonly #self = crypto.randomUUID();
  readonly #notify: (payloads: string[]) => Promise<void>;
  readonly #watchers: Parameters<Store["watch"]>[0][] = [];
  readonly #listeners: ((message: object) => void)[] = [];
  readonly #touched = new Set<SessionKey | "all">();
  #outgoing: object[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(notify: (payloads: string[]) => Promise<void>) {
    this.#notify = notify;
  }

  readonly watch: Store["watch"] = (watcher) => this.#watchers.push(watcher);

  listen(listener: (message: object) => void): void {
    this.#listeners.push(listener);
  }

  send(peer: object): void {
    this.#outgoing.push({ peer });
    this.#flushSoon();
  }

  touch(sessions: Set<SessionKey | "all">): void {
    for (const session of sessions) this.#touched.add(session);
    if (sessions.size) this.#flushSoon();
  }

  receive(payload: string): void {
    const message = JSON.parse(payload) as Message;
    if (message.from === this.#self) return;
    if ("sessions" in message) this.wake(message.sessions);
    else for (const listener of this.#listeners) listener(message.peer);
  }

  wake(sessions: SessionKey[] | "all"): void {
    for (const watcher of this.#watchers) watcher(sessions);
  }

  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const messages = this.#outgoing;
    const touched = [...this.#touched];
    if (this.#touched.has("all")) messages.push({ sessions: "all" });
    else while (touched.length) messages.push({ sessions: touched.splice(0, SESSIONS_A_MESSAGE) });
    this.#outgoing = [];
    this.#touched.clear();
    if (messages.length)
      await this.#notify(messages.map((message) => JSON.stringify({ from: this.#self, ...message })));
  }

  #flushSoon(): void {
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }
}
