import { LRUCache } from "lru-cache";
import type { CallHost } from "../calls/call-host.ts";
import type { Logged } from "../log/entries.ts";
import { readStanding } from "../log/replaced-turns.ts";
import type { SessionKey } from "../store/store.ts";
import { Conversation } from "./conversation.ts";

const CACHED_CHARACTERS = 16_000_000;

/** Resolves to false at a turn that replaces an earlier one. */
async function fold(conversation: Conversation, log: AsyncIterable<Logged> | Logged[]): Promise<boolean> {
  for await (const logged of log) {
    if (logged.position <= conversation.position) continue;
    if (conversation.isRedoneBy(logged.entry)) return false;
    conversation.apply(logged);
  }
  return true;
}

/** Keeps the conversations of recent sessions, so that a turn reads only what the log has gained. */
export class Conversations {
  readonly #host: CallHost;
  readonly #kept = new LRUCache<SessionKey, Conversation>({
    maxSize: CACHED_CHARACTERS,
    sizeCalculation: ({ weight, fileBytes, messages }) => weight + fileBytes + messages.length * 200 + 1,
  });
  #generation: string | undefined;

  constructor(host: CallHost) {
    this.#host = host;
  }

  /** The conversation up to the last of `entries`, which are the open run's. It is the caller's until `keep`. */
  async take(session: SessionKey, entries: Logged[]): Promise<Conversation> {
    const { store, limits } = this.#host;
    const conversation = this.#stillTrue(session, entries) ?? new Conversation(limits.resultCharacters);
    this.forget(session);
    const upTo = (entries[0]?.position ?? 0) - 1;
    const after = conversation.position;
    const isWhole =
      (after >= upTo || (await fold(conversation, store.log.read(session, { after, upTo })))) &&
      (await fold(conversation, entries));
    if (isWhole) return conversation;
    const redone = new Conversation(limits.resultCharacters);
    for await (const standing of readStanding((types) => store.log.read(session, { types }))) redone.apply(standing);
    return redone;
  }

  peek(session: SessionKey): Conversation | undefined {
    return this.#kept.peek(session);
  }

  keep(session: SessionKey, conversation: Conversation): void {
    this.#kept.set(session, conversation);
  }

  forget(session: SessionKey): void {
    this.#kept.delete(session);
  }

  /** The database may have been restored to an earlier state under this process. */
  #stillTrue(session: SessionKey, entries: Logged[]): Conversation | undefined {
    const generation = this.#host.store.generation();
    if (generation !== this.#generation) this.#kept.clear();
    this.#generation = generation;
    const kept = this.#kept.get(session);
    return kept && kept.position <= (entries.at(-1)?.position ?? 0) ? kept : undefined;
  }
}
