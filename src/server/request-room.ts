import { AgentfoldError } from "../core/errors/error.ts";
import { ByteBudget, type Hold } from "../core/system/byte-budget.ts";
import type { HttpRequest, Reply } from "./exchange.ts";
import { bodyBrokeOff } from "./request-body.ts";

const LONGEST_WAIT_MS = 20_000;

/** Shared by all agents of the process, as the heap is. */
const budget = new ByteBudget(1 / 5);

type Use = "body" | "reply";

/** The memory that one request may fill. Those that carry no credential count as one owner. */
export class RequestRoom {
  /** The request, with a body that is read only when there is room for it. */
  readonly request: HttpRequest;
  readonly #owner: string;
  readonly #holds: Partial<Record<Use, Hold>> = {};
  #wait: AbortController | undefined;

  constructor(request: HttpRequest, owner = "") {
    this.#owner = owner;
    const body: HttpRequest["body"] = async (limit, mayRound) => {
      const bytes = await request.body(limit, mayRound, (size) => this.#take("body", size));
      this.#holds.body?.set(bytes.length);
      return bytes;
    };
    this.request = request.method === "GET" ? request : { ...request, body };
  }

  /** For a body that is read in chunks, of which this many bytes are held at a time. */
  forBody(bytes: number): Promise<void> {
    return this.#take("body", bytes);
  }

  /** Call it before loading much for the reply. The room is held until that has been sent. */
  forReply(bytes: number): Promise<void> {
    return this.#take("reply", bytes);
  }

  /** For a stream that goes on using the body. */
  keepBody(): void {
    [this.#holds.reply, this.#holds.body] = [this.#holds.body, undefined];
  }

  release(...uses: Use[]): void {
    this.#wait?.abort(bodyBrokeOff());
    for (const use of uses) this.#holds[use]?.set(0);
  }

  releaseAfter(reply: Reply): Reply {
    const pieces = this.#holds.reply && (reply.stream ?? reply.events);
    if (!pieces) {
      this.release("reply");
      return reply;
    }
    const close = (): void => {
      this.release("reply");
      pieces.close();
    };
    return { ...reply, [reply.stream ? "stream" : "events"]: { ...pieces, close } };
  }

  async #take(use: Use, bytes: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const giveUp = (): AbortSignal => {
      const wait = (this.#wait = new AbortController());
      const message = `Too many large requests are under way: the server holds ${budget.bytesAnOwner} bytes of one user's at a time, and twice that in all. Try again.`;
      timer = setTimeout(() => wait.abort(new AgentfoldError("rate-limited", message)), LONGEST_WAIT_MS);
      this.request.onLeave(() => wait.abort(bodyBrokeOff()));
      return wait.signal;
    };
    await (this.#holds[use] ??= budget.hold(this.#owner)).take(bytes, giveUp)?.finally(() => clearTimeout(timer));
  }
}
