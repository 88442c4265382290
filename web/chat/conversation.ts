// The transcript is the truth. Events add only what it cannot hold yet, text and progress, and say when to read it again.

import { batch, computed, signal } from "@preact/signals";
import {
  type AgentClient,
  ApiError,
  type CommandAction,
  READING_COMMANDS,
  type RunEvent,
  type RunResult,
  type Session,
} from "agentfold/client";
import { announceChange, onChange } from "../state/changes.ts";
import { hasCode, isRefusal, statusOf } from "../state/requests.ts";
import { deliver, type Outgoing, type Route } from "./deliver.ts";
import { choosesProfile, isOver, isSettled, type Turn, takesText } from "./turn-state.ts";

const REJOIN_MS = 1000;
/** The server answers these beside a busy session, if it is asked to wait for the answer. */
const READING_COMMAND = new RegExp(`^/(${READING_COMMANDS.join("|")})(\\s|$)`, "i");

/** A step that is being written. `after` is the place in the log that it follows. */
export interface LiveStep {
  after: number;
  text: string;
  reasoning: string;
}

const placeOf = (eventId = "0"): number => Number.parseInt(eventId, 10);

export class Conversation {
  readonly client: AgentClient;
  /** Undefined until the first message has been sent. */
  id: string | undefined;
  readonly owner: string | undefined;
  readonly info = signal<Omit<Session, "messages" | "runs"> | undefined>();
  readonly turns = signal<Turn[]>([]);
  readonly error = signal<unknown>();
  readonly active = computed(() => this.turns.value.find((turn) => !isOver(turn)));
  /** The latest report of each call. */
  readonly progress = signal<Record<string, string>>({});
  /** The answer to a command that ran beside the busy session, and so is not in the transcript. */
  readonly aside = signal<{ command: string; output: string } | undefined>();
  readonly #steps = signal<LiveStep[]>([]);
  readonly live = computed(() =>
    this.#steps.value.filter(({ after }) => after >= placeOf(this.active.value?.lastEventId)),
  );
  /** Called when a command that was sent from here asks for something. */
  onAction: ((action: CommandAction) => void) | undefined;
  readonly #sentRuns = new Set<string>();
  #following: { runId: string; stop: AbortController } | undefined;
  #reading: Promise<void> = Promise.resolve();
  #isReadDue = false;
  #isWatched = false;

  constructor(client: AgentClient, id?: string, owner?: string) {
    this.client = client;
    this.id = id;
    this.owner = owner;
  }

  /** Keeps it up to date until the result is called. */
  watch(): () => void {
    this.#isWatched = true;
    const follow = (): void => this.#follow();
    const forget = onChange(() => void this.refresh());
    document.addEventListener("visibilitychange", follow);
    void this.refresh();
    return () => {
      this.#isWatched = false;
      forget();
      document.removeEventListener("visibilitychange", follow);
      follow();
    };
  }

  /** Reads happen one at a time, and all that are asked for during one share the next. */
  refresh(): Promise<void> {
    if (!this.#isReadDue) this.#reading = this.#reading.then(() => this.#read());
    this.#isReadDue = true;
    return this.#reading;
  }

  /** Answers the question that is open, steers the run that is under way, or starts one. */
  async send(message: Outgoing): Promise<void> {
    const result = await deliver(message, {
      client: this.client,
      sessionId: this.id,
      chooseRoute: () => this.#routeFor(message),
      showsAnswer: async (answer) => {
        await this.refresh();
        const calls = this.turns.value.flatMap(({ messages }) => messages.flatMap(({ toolCalls }) => toolCalls));
        return calls.some(({ result }) => result === answer);
      },
    });
    if (result) {
      this.id ??= result.sessionId;
      this.#sentRuns.add(result.runId);
      if (this.#isAside(message)) await this.#showAside(message.text, result);
    }
    announceChange();
    await this.refresh();
  }

  async stop(runId: string): Promise<void> {
    await this.client.cancel(runId);
    announceChange();
  }

  /** Carries a failed turn on. */
  async retry(runId: string): Promise<void> {
    await this.client.retry(runId, { background: true });
    announceChange();
  }

  /** Copies the session up to and including `turn`. Resolves to the copy's id. */
  async branch({ runId }: Turn): Promise<string> {
    const { id } = await this.client.forkSession(this.id as string, { runId, owner: this.owner });
    announceChange();
    return id;
  }

  /**
   * Sends a message in place of the turn's, in a new session that holds the turns before it and has the profile that
   * this one has now. Resolves to its id.
   */
  async replace(turn: Turn, message: Outgoing): Promise<string> {
    const { client } = this;
    const before = this.turns.value[this.turns.value.indexOf(turn) - 1];
    // Named after the message, so that a second try goes on where the first broke off.
    const sessionId = `session_${message.key}`;
    try {
      if (before) {
        await client.forkSession(this.id as string, { runId: before.runId, sessionId }).catch((error: unknown) => {
          if (!hasCode(error, "session-exists")) throw error;
        });
      }
      if (!choosesProfile(turn)) await this.#passProfileTo(sessionId);
      await new Conversation(client, sessionId).send(message);
    } catch (error) {
      if (isRefusal(error)) await client.deleteSession(sessionId).catch(() => {});
      throw error;
    }
    return sessionId;
  }

  async #passProfileTo(branchId: string): Promise<void> {
    if (!this.turns.value.some(choosesProfile)) return;
    const profileOf = async (sessionId?: string): Promise<string | undefined> =>
      (await this.client.profiles({ sessionId })).find(({ isCurrent }) => isCurrent)?.name;
    const [shown, inBranch] = await Promise.all([this.id, branchId].map(profileOf));
    if (!shown || shown === inBranch) return;
    const { error } = await this.client.run(`/model ${shown}`, { sessionId: branchId });
    if (error) throw new ApiError(400, error.code, error.message);
  }

  #isAside({ text, isPlain }: Outgoing): boolean {
    return !!this.active.value && !isPlain && READING_COMMAND.test(text);
  }

  async #routeFor(message: Outgoing): Promise<Route> {
    const { text, files, isPlain } = message;
    // What is typed while the chat is still loading may be an answer or steering too.
    if (this.id && !this.info.value) await this.refresh();
    const active = files.length ? undefined : this.active.value;
    const mayBeCommand = !isPlain && text.startsWith("/");
    const question = active?.approvals.find(takesText);
    if (question) {
      const commands = mayBeCommand ? await this.client.commands() : [];
      const calls = (line: string): boolean =>
        commands.some(({ name }) => line.split(/\s/, 1)[0]?.toLowerCase() === `/${name}`);
      // As in any message, a second slash makes text of a command.
      const answer = calls(text.slice(1)) ? text.slice(1) : text;
      if (!calls(text)) return { via: "answer", approvalId: question.id, answer };
    }
    if (active && active.status !== "queued" && !mayBeCommand) return { via: "steer", runId: active.runId };
    return { via: this.#isAside(message) ? "run" : "start" };
  }

  async #showAside(command: string, { runId, status, output, action, error }: RunResult): Promise<void> {
    await this.refresh();
    // The session was free by then, or the project has a command of that name.
    if (status === "queued" || this.turns.value.some((turn) => turn.runId === runId)) return;
    if (!this.#sentRuns.delete(runId)) return;
    if (action) this.onAction?.(action);
    else this.aside.value = { command, output: error?.message ?? output };
  }

  async #read(): Promise<void> {
    this.#isReadDue = false;
    if (!this.id) return;
    const over = this.turns.value.filter(isSettled);
    try {
      const query = { owner: this.owner, after: over.at(-1)?.lastEventId };
      const { messages, runs, ...info } = await this.client.session(this.id, query);
      const byRun = Map.groupBy(messages, ({ runId }) => runId);
      batch(() => {
        this.turns.value = [...over, ...runs.map((run) => ({ ...run, messages: byRun.get(run.runId) ?? [] }))];
        this.info.value = info;
        this.error.value = undefined;
      });
      this.#follow();
      for (const { runId, action } of this.turns.value)
        if (action && this.#sentRuns.delete(runId)) this.onAction?.(action);
    } catch (error) {
      this.error.value = error;
    }
  }

  /** A hidden tab lets go of its stream, since a browser allows only six connections to a server. */
  #follow(): void {
    const run = this.#isWatched && !document.hidden ? this.active.value : undefined;
    if (run?.runId === this.#following?.runId) return;
    this.#following?.stop.abort();
    this.#following = run && { runId: run.runId, stop: new AbortController() };
    this.#steps.value = [];
    if (run && this.#following) void this.#listen(run, this.#following.stop.signal);
  }

  async #listen({ runId, lastEventId }: Turn, signal: AbortSignal): Promise<void> {
    let after = lastEventId;
    let steps: LiveStep[] = [];
    let frame = 0;
    const show = (): void => {
      frame = 0;
      if (!signal.aborted) this.#steps.value = steps;
    };
    while (!signal.aborted) {
      const from = after;
      try {
        for await (const event of this.client.events(runId, { after, signal })) {
          after = event.id;
          steps = this.#take(event, steps);
          if (!frame) frame = requestAnimationFrame(show);
        }
        announceChange();
      } catch {
        // The read below meets the same failure, and reports it.
      }
      if (signal.aborted) return;
      await this.refresh();
      if ([401, 403, 404].includes(statusOf(this.error.value))) break;
      if (after === from) await new Promise((resolve) => setTimeout(resolve, REJOIN_MS));
    }
    if (!signal.aborted) this.#following = undefined;
  }

  #take(event: RunEvent, steps: LiveStep[]): LiveStep[] {
    if (event.type === "tool.progress") {
      this.progress.value = { ...this.progress.value, [event.callId]: event.message };
      return steps;
    }
    if (event.type !== "text.delta" && event.type !== "reasoning.delta") {
      void this.refresh();
      return event.type === "step.retried" ? steps.slice(0, -1) : steps;
    }
    const after = placeOf(event.id);
    const last = steps.at(-1);
    // A new step may follow something that has no event, such as steering.
    if (last?.after !== after && after > placeOf(this.active.value?.lastEventId)) void this.refresh();
    const step = last?.after === after ? last : { after, text: "", reasoning: "" };
    const part = event.type === "text.delta" ? "text" : "reasoning";
    return [...steps.filter((other) => other !== step), { ...step, [part]: step[part] + event.text }];
  }
}
