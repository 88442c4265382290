import { hash } from "node:crypto";
import { sortedJson } from "../../core/json/sorted-json.ts";
import { invalidParams } from "./json-rpc.ts";
import type { CallRequest } from "./open-calls.ts";
import type { TicketStore } from "./tickets.ts";

/** What a call was asking when it ended with a form, and what it needs to go on from there. */
export interface Asked {
  subject: string;
  place: unknown;
}

/** A state counts only for the same user, tool and arguments. */
const keyOf = ({ client, params }: CallRequest, state: unknown): string =>
  hash("sha256", sortedJson([state, client.caller.owner, params.name, params.arguments ?? {}]));

/** For a server that has no store, and only one client. */
function inMemory(): TicketStore {
  const values = new Map<string, unknown>();
  return {
    async put(key, value, expiresAt) {
      values.set(key, value);
      setTimeout(() => values.delete(key), expiresAt - Date.now()).unref();
    },
    async take(key) {
      const value = values.get(key);
      values.delete(key);
      return value;
    },
  };
}

/** A modern client answers a form by sending its call again, perhaps to another process. This is all that lies between. */
export class AskedForms {
  readonly #tickets: TicketStore;

  constructor(tickets = inMemory()) {
    this.#tickets = tickets;
  }

  keep(callRequest: CallRequest, state: string, asked: Asked, expiresAt: number): Promise<void> {
    return this.#tickets.put(keyOf(callRequest, state), asked, expiresAt, callRequest.client.caller.owner);
  }

  async take(callRequest: CallRequest): Promise<Asked> {
    const asked = await this.#tickets.take(keyOf(callRequest, callRequest.params.requestState));
    if (asked) return asked as Asked;
    throw invalidParams("This requestState has expired, was used or belongs to another call. Call the tool again.");
  }
}
