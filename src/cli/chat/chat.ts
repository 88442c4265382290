import { setTimeout as sleep } from "node:timers/promises";
import { type AgentClient, ApiError, alikeOf } from "../../client/index.ts";
import {
  type FileInfo,
  hasEnded,
  type MessageFile,
  type PendingApproval,
  type RunEvent,
  type RunResult,
} from "../../core/api/run.ts";
import { BACKGROUND_SESSIONS, type SessionInfo } from "../../core/api/session.ts";
import { messageOf } from "../../core/errors/error.ts";
import { newId } from "../../core/system/ids.ts";
import { type Answer, sendAnswer } from "../answer.ts";
import { BackgroundCalls } from "../background-calls.ts";
import { saveFile } from "../files.ts";
import type { Display } from "./display.ts";
import { StaffTurns } from "./staff-turns.ts";

interface FollowedRun {
  findRun(): Promise<string>;
  /** Aborting it stops following the run, and leaves the run alone. */
  following: AbortController;
  isCancelled: boolean;
  onCancelled?(): void;
}

const POLL_MS = 1000;
const BACKGROUND_SKIPPED = 50;

const idsOf = (approvals: PendingApproval[]): string => approvals.map(({ id }) => id).join();

const hasCode = (error: unknown, ...codes: string[]): boolean =>
  error instanceof ApiError && codes.includes(error.code);

/** `fetch` says only "fetch failed", and keeps the reason in the cause. */
export const explain = (error: unknown): string =>
  error instanceof TypeError && error.cause
    ? `The agent cannot be reached: ${messageOf(error.cause)}`
    : messageOf(error);

/** The person's own sessions in which something was said, latest first. */
export async function recentSessions(client: AgentClient, limit: number): Promise<SessionInfo[]> {
  const { sessions } = await client.sessions({ mine: true, limit: limit + BACKGROUND_SKIPPED });
  return sessions.filter(({ id }) => !id.startsWith(BACKGROUND_SESSIONS)).slice(0, limit);
}

/** One person's conversation with an agent. It knows only the HTTP client, whether the agent is local or deployed. */
export class Chat {
  sessionId: string = newId("session");
  /** Whether the session holds anything to come back to. */
  isStarted = false;
  /** For each run, over the session's own choice. */
  profile: string | undefined;
  /** They go with the next message that is no command. */
  attachments: MessageFile[] = [];
  /** What the agent has attached, oldest first. */
  received: FileInfo[] = [];
  readonly client: AgentClient;
  /** Where the person stood when the chat began, which is what their paths mean. */
  readonly folder: string;
  readonly display: Display;
  readonly background: BackgroundCalls;
  readonly staff: StaffTurns;
  readonly #barred = new Set<string>();
  #turn: FollowedRun | undefined;

  constructor(client: AgentClient, display: Display, folder: string) {
    this.client = client;
    this.display = display;
    this.folder = folder;
    this.background = new BackgroundCalls(client);
    this.staff = new StaffTurns(client);
  }

  /** Resolves when the run has ended, or waits for someone who is not here. Rejects if the message was not taken. */
  async send(input: string, withAttachments: boolean): Promise<RunResult | undefined> {
    const { client, sessionId, profile } = this;
    const files: string[] = [];
    const options = { sessionId, profile, files, idempotencyKey: newId("message") };
    const uploading = (async () => {
      for (const { name, mediaType, data } of withAttachments ? this.attachments : []) {
        files.push((await client.upload(new Blob([data], { type: mediaType }), name)).id);
      }
    })();
    // A run that has yet to start has sent no event with its id, but the same key leads to it.
    const findRun = (): Promise<string> => uploading.then(async () => (await client.start(input, options)).runId);
    const result = await this.#follow(findRun, async function* (signal) {
      await uploading;
      yield* client.stream(input, { ...options, signal });
    });
    if (withAttachments) this.attachments = [];
    if (result?.action?.type === "switch-session") return (await this.resume(result.action.sessionId)) ?? result;
    if (result?.action?.type === "save-file") await this.save(result.action.file);
    return result;
  }

  /** Shows the session, and takes up its last turn if that has not ended. An unused id starts a session. */
  async resume(sessionId: string): Promise<RunResult | undefined> {
    const { client } = this;
    const absent = (error: unknown): undefined => {
      if (!hasCode(error, "not-found")) throw error;
    };
    // Without the owner, an admin would be shown another user's session of that id.
    const owner = (await client.sessions({ mine: true, limit: 1 })).sessions[0]?.owner;
    const session = owner === undefined ? undefined : await client.session(sessionId, { owner }).catch(absent);
    this.sessionId = sessionId;
    this.isStarted = !!session?.title;
    this.staff.resume(session);
    this.received = session?.messages.flatMap(({ role, files }) => (role === "assistant" ? files : [])) ?? [];
    const runId = session?.messages.at(-1)?.runId;
    if (!session || !runId) return undefined;
    const last = await client.get(runId).catch(absent);
    const isOpen = last?.sessionId === sessionId && (last.status === "running" || last.status === "waiting");
    // The events of an open turn come again from its start.
    const messages = session.messages.filter(
      (message) => !isOpen || message.runId !== runId || message.role === "user",
    );
    if (session.title) this.display.replay({ ...session, messages });
    if (last && !isOpen) this.background.note(last);
    return isOpen ? this.#join(runId) : undefined;
  }

  /** The background calls that have ended, or that ask what has not been put to the person yet. */
  async backgroundNews(): Promise<RunResult[]> {
    const read = (runId: string): Promise<RunResult | undefined> =>
      this.client.get(runId).catch((error: unknown) => {
        if (hasCode(error, "not-found")) this.background.forget(runId);
        return undefined;
      });
    const isNews = ({ status, approvals }: RunResult): boolean =>
      hasEnded(status) || (!!this.display.ask && approvals.some(({ id }) => !this.#barred.has(id)));
    return (await Promise.all(this.background.open.map(read))).flatMap((work) => (work && isNews(work) ? work : []));
  }

  /** Asks what the call asks, or shows the turns that its outcome has led to. Resolves to their results. */
  async takeUp(work: RunResult): Promise<RunResult[]> {
    for (const pending of work.approvals)
      await this.#whileCancellable(work.runId, (signal) => this.#answer(pending, [pending], signal));
    return this.show(await this.background.turnsAfter(work));
  }

  /** Shows turns that the person has not started, up to one that waits. Resolves to their results. */
  async show(runIds: string[]): Promise<RunResult[]> {
    const results: RunResult[] = [];
    for (const runId of runIds) {
      const result = await this.#join(runId);
      if (result) results.push(result);
      if (result?.status === "waiting") break;
    }
    return results;
  }

  async #whileCancellable(runId: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const following = new AbortController();
    this.#turn = { findRun: async () => runId, following, isCancelled: false, onCancelled: () => following.abort() };
    await work(following.signal).finally(() => (this.#turn = undefined));
  }

  #join(runId: string): Promise<RunResult | undefined> {
    return this.#follow(
      async () => runId,
      (signal) => this.client.events(runId, { signal }),
    );
  }

  async save(file: FileInfo): Promise<void> {
    const chunks = await this.client.downloadStream(file.id);
    this.display.note(`Saved ${await saveFile(this.folder, file.name, chunks)}`);
  }

  /** Cancels the run. A second time, stops waiting for an agent that does not answer. */
  cancel(): void {
    const turn = this.#turn;
    if (turn?.isCancelled) turn.following.abort();
    if (!turn || turn.isCancelled) return;
    turn.isCancelled = true;
    turn
      .findRun()
      .then((runId) => this.client.cancel(runId))
      .then(() => turn.onCancelled?.())
      .catch((error: unknown) => this.#turn === turn && this.display.problem(explain(error)));
  }

  async #follow(
    findRun: FollowedRun["findRun"],
    open: (signal: AbortSignal) => AsyncIterable<RunEvent>,
  ): Promise<RunResult | undefined> {
    const turn: FollowedRun = { findRun, following: new AbortController(), isCancelled: false };
    const { signal } = turn.following;
    this.#turn = turn;
    try {
      let after: string | undefined;
      for (let events = open(signal); ; ) {
        let result: RunResult | undefined;
        for await (const event of events) {
          after = event.id;
          turn.findRun = async () => event.runId;
          this.isStarted = true;
          if (event.type === "file.created") this.received.push(event.file);
          if (event.type === "run.waiting" || event.type === "run.finished") result = event.result;
          this.display.event(event);
        }
        if (result) for (const watcher of [this.background, this.staff]) watcher.note(result);
        if (result?.status !== "waiting" || !this.display.ask) return result;
        const { runId } = result;
        // With several things to answer, the run waits on after the first, and no new event says so.
        while (result.status === "waiting" && result.approvals.length) {
          await this.#settle(result, turn);
          result = await this.client.get(runId);
        }
        events = this.client.events(runId, { after, signal });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      this.display.note("Stopped waiting. The run may still go on.");
      return undefined;
    } finally {
      this.#turn = undefined;
    }
  }

  /** Resolves once something that the run waits for is answered, here or anywhere else, or the run is cancelled. */
  async #settle({ runId, approvals }: RunResult, turn: FollowedRun): Promise<void> {
    const settled = new AbortController();
    const signal = AbortSignal.any([turn.following.signal, settled.signal]);
    const watch = async (): Promise<void> => {
      for (let now: RunResult | undefined; !now || idsOf(now.approvals) === idsOf(approvals); ) {
        await sleep(POLL_MS, undefined, { signal });
        // The question stays while the server restarts.
        now = await this.client.get(runId).catch(() => undefined);
      }
    };
    const elsewhere = watch();
    const here = async (): Promise<void> => {
      for (const pending of approvals) if (await this.#answer(pending, alikeOf(pending, approvals), signal)) return;
      await elsewhere;
    };
    const cancelled = new Promise<void>((resolve) => {
      turn.onCancelled = resolve;
    });
    await Promise.race([elsewhere, here(), cancelled]).finally(() => settled.abort());
  }

  /** False if this person may not answer. */
  async #answer(pending: PendingApproval, alike: PendingApproval[], signal: AbortSignal): Promise<boolean> {
    if (this.#barred.has(pending.id)) return false;
    const { approvals, next } = await this.client.approvals();
    if (!next && !approvals.some(({ id }) => id === pending.id)) {
      if (!signal.aborted) this.display.note(`Someone else has to decide on ${pending.tool}.`);
      this.#barred.add(pending.id);
      return false;
    }
    for (let decision: Answer | undefined; ; ) {
      decision = await this.display.ask?.(pending, alike, signal, decision);
      if (!decision) return false;
      try {
        for (const late of await sendAnswer(this.client, pending.id, decision)) this.display.problem(late);
        return true;
      } catch (error) {
        this.display.problem(explain(error));
        if (!hasCode(error, "forbidden", "already-decided")) continue;
        this.#barred.add(pending.id);
        return false;
      }
    }
  }
}
