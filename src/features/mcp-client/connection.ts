import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { prefixOf } from "../../core/config/feature-config.ts";
import { timerDelay } from "../../core/time/duration.ts";
import { type Challenge, challengeIn, NotRun, reasonOf } from "../../loading/remote/failures.ts";
import type { Call, ListedTool, Session, Target } from "./session.ts";

/** A notice of change can get lost, and many servers send none. */
const RELIST_MS = 60_000;
/** An attempt outlasts the turn that began it, because `npx` may first have to install the server. */
const ATTEMPT_MS = 120_000;
const BRIEF_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** Resolves to undefined if `work` takes longer. */
async function within<Value>(ms: number, work: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, timerDelay(ms), undefined);
  });
  return Promise.race([work, timeUp]).finally(() => clearTimeout(timer));
}

/** A server's tools and a way to call them, across however many sessions that takes. */
export class Connection {
  /** The last known tools. They outlive an outage, so that the prompt stays the same. */
  listed: ListedTool[] | undefined;
  /** Set while the server lists nothing without a sign-in. */
  challenge: Challenge | undefined;
  readonly #target: Target;
  readonly #patienceMs: number;
  readonly #closing = new AbortController();
  readonly #sessions = new Set<Session>();
  #session: Promise<Session> | undefined;
  #listing: { done: Promise<true>; waitUntil: number } | undefined;
  #next: { at: number; waitMs: number };
  #isDown = false;
  #calls = 0;

  constructor(target: Target, patienceMs: number) {
    this.#target = target;
    this.#patienceMs = patienceMs;
    this.#next = { at: 0, waitMs: patienceMs };
  }

  get isBusy(): boolean {
    return this.#calls > 0;
  }

  /** Why a tool may be missing. The cause can name hosts and paths, so only the log has it. */
  get problem(): string | undefined {
    const { settings } = this.#target;
    if (this.challenge)
      return `The user is not signed in to ${settings.name}. Call ${prefixOf(settings)}sign_in first.`;
    return this.#isDown ? this.#unreachable : undefined;
  }

  /** Lists the tools if that is due. Turns wait for the first attempt, and after a failure hardly at all. */
  async refresh(isUrgent: boolean): Promise<void> {
    const now = Date.now();
    if (!this.#listing && (isUrgent || now >= this.#next.at))
      this.#listing = { waitUntil: now + this.#next.waitMs, done: this.#list() };
    if (!this.#listing) return;
    const waitMs = isUrgent ? this.#patienceMs : this.#listing.waitUntil - now;
    if (waitMs > 0 && !(await within(waitMs, this.#listing.done))) this.#report("It has not answered yet.");
  }

  /** Repeats a call only if the server is known not to have run it. */
  async call(call: Call, mayRepeat = true): Promise<CallToolResult> {
    this.#calls++;
    try {
      const session = await within(this.#patienceMs, this.#open()).catch((error: unknown) => {
        if (challengeIn(error)) throw error;
        this.#report(reasonOf(error));
      });
      if (!session) throw new NotRun(this.#unreachable);
      return await session.call(call);
    } catch (error) {
      if (mayRepeat && error instanceof NotRun && error.isStale) return await this.call(call, false);
      throw error;
    } finally {
      this.#calls--;
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  get #unreachable(): string {
    return `The MCP server ${this.#target.settings.name} cannot be reached, so the call was not run. The agent's log has the cause.`;
  }

  async #list(): Promise<true> {
    const startedAt = Date.now();
    this.#next = { at: startedAt + RELIST_MS, waitMs: 0 };
    try {
      const listed = await (await this.#open()).list(ATTEMPT_MS).catch(async (error: unknown) => {
        if (error instanceof NotRun && error.isStale) return (await this.#open()).list(ATTEMPT_MS);
        throw error;
      });
      if (!isDeepStrictEqual(listed, this.listed)) this.listed = listed;
      if (this.#isDown) this.#target.log.info("An MCP server is back.");
      this.#isDown = false;
      this.challenge = undefined;
    } catch (error) {
      this.challenge = challengeIn(error);
      // The costlier a failed attempt, the longer until the next.
      const pause = Math.min(10 * (Date.now() - startedAt), LONGEST_PAUSE_MS);
      if (!this.challenge) {
        this.#next = { at: Date.now() + pause, waitMs: BRIEF_MS };
        this.#report(reasonOf(error));
      }
    }
    this.#listing = undefined;
    return true;
  }

  #open(): Promise<Session> {
    if (this.#session) return this.#session;
    const forget = (): void => {
      if (this.#session === opening) this.#session = undefined;
    };
    const opening = import("./session.ts").then(async ({ Session }) => {
      this.#closing.signal.throwIfAborted();
      const session: Session = new Session(this.#target, {
        onChange: () => {
          this.#next = { at: 0, waitMs: this.#patienceMs };
        },
        onStale: () => {
          forget();
          this.#next = { at: 0, waitMs: BRIEF_MS };
        },
        onClose: () => this.#sessions.delete(session),
      });
      this.#sessions.add(session);
      await session.connect(Math.max(ATTEMPT_MS, this.#patienceMs));
      return session;
    });
    opening.catch(forget);
    return (this.#session = opening);
  }

  #report(reason: string): void {
    if (!this.#isDown && !this.#closing.signal.aborted)
      this.#target.log.error("An MCP server cannot be reached. The agent goes on without it.", { reason });
    this.#isDown = true;
  }
}
