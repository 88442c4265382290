import { type AgentClient, createClient, type Me, newGuestKey } from "agentfold/client";
import { forgetKept, keepFor } from "../state/kept.ts";
import { appUrl } from "../state/page.ts";
import { RETRY_FOR_MS } from "../state/requests.ts";
import type { FrameMessage, Greeting } from "./messages.ts";

export interface OpenChat {
  sessionId?: string;
  /** The chat with its edits and retries, oldest first. The widget has no list of sessions in which to find them. */
  branches?: string[];
}

/** All of it holds for one visit. */
interface Remembered {
  visit?: string;
  guestKey?: string;
  chat?: OpenChat & { owner: string };
}

/** Where third-party cookies are blocked, a browser may deny a frame all storage. */
function hasStorage(): boolean {
  try {
    return localStorage.length >= 0;
  } catch {
    return false;
  }
}

/** Who is chatting, as far as the site and this browser know. It needs no cookie. */
export class Visitor {
  #remembered: Remembered;
  #hasLeft = false;
  readonly #port: MessagePort;
  readonly #storageKey: string | undefined;

  constructor({ data: { visit, kept }, origin, ports }: MessageEvent<Greeting>, takesGuests: boolean) {
    this.#port = ports[0] as MessagePort;
    this.#storageKey = hasStorage() ? `agentfold.widget ${appUrl} ${origin}` : undefined;
    this.#remembered = JSON.parse((this.#storageKey && localStorage.getItem(this.#storageKey)) || kept || "{}");
    const isSameVisit = this.#remembered.visit === visit;
    if (!isSameVisit) forgetKept();
    const { guestKey = newGuestKey(), chat } = isSameVisit ? this.#remembered : ({} as Remembered);
    this.#remember({ visit, guestKey: takesGuests ? guestKey : undefined, chat });
  }

  /** With an owner, it acts for nobody else, and calls `onRefused` when the server finds another user or none. */
  clientFor(owner?: string, onRefused?: () => void): AgentClient {
    const send: typeof fetch = async (url, options) => {
      const given = await this.#askForToken();
      const token = given || this.#remembered.guestKey;
      const headers = new Headers(options?.headers);
      if (token) headers.set("authorization", `Bearer ${token}`);
      // A sign-in to the web app must not turn a visitor into that user.
      const credentials = token || given !== undefined ? "omit" : "same-origin";
      const response = await fetch(url, { ...options, headers, credentials });
      if ([401, 412].includes(response.status)) onRefused?.();
      return response;
    };
    return createClient({ url: appUrl, owner, fetch: send, retryForMs: RETRY_FOR_MS });
  }

  async identify(): Promise<Me> {
    const me = await this.clientFor().me();
    if (!this.#hasLeft) keepFor(me.owner);
    return me;
  }

  chatOf(owner: string): OpenChat {
    return this.#remembered.chat?.owner === owner ? this.#remembered.chat : {};
  }

  keepChat(owner: string, chat: OpenChat): void {
    this.#remember({ ...this.#remembered, chat: { ...chat, owner } });
  }

  leave(): void {
    this.#hasLeft = true;
    forgetKept();
  }

  tell(message: FrameMessage, ...ports: MessagePort[]): void {
    this.#port.postMessage(message, ports);
  }

  /** In the frame's own storage, which the site cannot read, if it has any. */
  #remember(remembered: Remembered): void {
    if (this.#hasLeft) return;
    const text = JSON.stringify((this.#remembered = remembered));
    if (this.#storageKey) localStorage.setItem(this.#storageKey, text);
    else this.tell({ type: "keep", text });
  }

  #askForToken(): Promise<string | undefined> {
    const { port1, port2 } = new MessageChannel();
    this.tell({ type: "token" }, port2);
    return new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
    });
  }
}
