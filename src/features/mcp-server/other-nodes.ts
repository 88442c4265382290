import type { Peers } from "../../runtime/store/store.ts";
import type { TicketStore } from "./tickets.ts";

/** A message between nodes must be short. */
const LONGEST_KEY = 1000;
const KEPT_MS = 60_000;

interface Holder {
  cancel(request: string): void;
  /** Takes the answer to this question, if the call that asked it is here. */
  answerer(question: string): ((result: unknown) => void) | undefined;
}

/** Passes a legacy client's answer or cancellation on to the node that holds its call. */
export class OtherNodes {
  readonly #peers: Peers;
  readonly #tickets: TicketStore;

  constructor(peers: Peers, tickets: TicketStore, holder: Holder) {
    this.#peers = peers;
    this.#tickets = tickets;
    peers.listen((message) => {
      const { mcpCancelled, mcpAnswered } = message as Record<string, string | undefined>;
      if (mcpCancelled) holder.cancel(mcpCancelled);
      const answer = mcpAnswered && holder.answerer(mcpAnswered);
      if (answer) tickets.take(mcpAnswered).then(answer, () => answer(undefined));
    });
  }

  cancel(request: string): void {
    if (request.length <= LONGEST_KEY) this.#peers.send({ mcpCancelled: request });
  }

  async answer(question: string, result: unknown, owner: string): Promise<void> {
    if (question.length > LONGEST_KEY) return;
    await this.#tickets.put(question, result ?? null, Date.now() + KEPT_MS, owner);
    this.#peers.send({ mcpAnswered: question });
  }
}
