import { type AgentClient, createClient, newGuestKey } from "agentfold/client";
import { appUrl } from "../state/page.ts";
import type { FrameMessage, Greeting } from "./messages.ts";

const RETRY_FOR_MS = 5000;

interface Kept {
  guestKey?: string;
  /** The open chat, which holds only for this user. */
  chat?: { owner: string; sessionId?: string };
}

/** Where third-party cookies are blocked, a browser may deny a frame all storage. */
function hasStorage(): boolean {
  try {
    return localStorage.length >= 0;
  } catch {
    return false;
  }
}

/** Drafts then last for as long as the frame does. */
function replaceSessionStorage(): void {
  const items = new Map<string, string>();
  const value = {
    getItem: items.get.bind(items),
    setItem: items.set.bind(items),
    removeItem: items.delete.bind(items),
  };
  Object.defineProperty(window, "sessionStorage", { value });
}

/** Who is chatting, as far as the site and this browser know. It needs no cookie. */
export class Visitor {
  readonly client: AgentClient;
  readonly kept: Kept;
  readonly hasToken: boolean;
  readonly #port: MessagePort;
  readonly #storageKey: string | undefined;

  constructor({ data, origin, ports }: MessageEvent<Greeting>, takesGuests: boolean) {
    this.#port = ports[0] as MessagePort;
    this.hasToken = data.hasToken;
    this.#storageKey = hasStorage() ? `agentfold.widget ${appUrl} ${origin}` : undefined;
    if (!this.#storageKey) replaceSessionStorage();
    this.kept = JSON.parse((this.#storageKey && localStorage.getItem(this.#storageKey)) || data.kept || "{}");
    if (takesGuests && !this.kept.guestKey) this.keep({ guestKey: newGuestKey() });
    const guestKey = takesGuests ? this.kept.guestKey : undefined;
    const token = data.hasToken ? async () => (await this.#askForToken()) || guestKey || "" : guestKey;
    // A sign-in to the web app must not turn a visitor into that user.
    const send: typeof fetch = (url, options) =>
      fetch(url, { ...options, credentials: token ? "omit" : "same-origin" });
    this.client = createClient({ url: appUrl, token, fetch: send, retryForMs: RETRY_FOR_MS });
  }

  /** In the frame's own storage, which the site cannot read, if it has any. */
  keep(changes: Kept): void {
    const text = JSON.stringify(Object.assign(this.kept, changes));
    if (this.#storageKey) localStorage.setItem(this.#storageKey, text);
    else this.tell({ type: "keep", text });
  }

  tell(message: FrameMessage, ...ports: MessagePort[]): void {
    this.#port.postMessage(message, ports);
  }

  #askForToken(): Promise<string | undefined> {
    const { port1, port2 } = new MessageChannel();
    this.tell({ type: "token" }, port2);
    return new Promise((resolve) => {
      port1.onmessage = ({ data }) => resolve(data);
    });
  }
}
