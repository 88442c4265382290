import { isKeyRelease, matchesKey } from "@earendil-works/pi-tui";
import { parseCommand } from "../../core/api/command.ts";
import type { Decision, PendingApproval, RunEvent } from "../../core/api/run.ts";
import type { Session } from "../../core/api/session.ts";
import type { Answer } from "../answer.ts";
import { askAbout, type Dialogue } from "./ask.ts";
import { type Chat, explain, recentSessions } from "./chat.ts";
import { completion } from "./completion.ts";
import { Composer } from "./composer.ts";
import type { Display } from "./display.ts";
import { enter, LOCAL_COMMANDS } from "./local-commands.ts";
import { messageRows } from "./rows.ts";
import { Screen } from "./screen.ts";
import { STAFF_POLL_MS } from "./staff-turns.ts";
import { accent, bad, bold, dim, oneLine } from "./style.ts";
import { Transcript } from "./transcript.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const SPINNER_MS = 100;
const BACKGROUND_POLL_MS = 500;
const SESSIONS_IN_HISTORY = 3;

/** The chat in a terminal: the transcript, and below it what is under way, the editor and a line of hints. */
export class TerminalChat implements Display {
  readonly #chat: Chat;
  readonly #screen: Screen;
  readonly #transcript: Transcript;
  readonly #composer: Composer;
  /** Entered while a turn was under way. */
  readonly #queue: string[] = [];
  #busy: { since: number; doing: string } | undefined;
  #model: string | undefined;
  #isAboutToLeave = false;
  #leave = (): void => {};

  constructor(createChat: (display: Display) => Chat) {
    this.#chat = createChat(this);
    this.#screen = new Screen({
      render: (width) => this.#render(width),
      onKey: (key) => this.#press(key),
      onPaste: (text) => this.#composer.paste(text),
    });
    this.#transcript = new Transcript(this.#screen);
    this.#composer = new Composer(this.#screen, (text) => {
      this.#composer.remember(text);
      this.#queue.push(text);
      if (!this.#busy) void this.#work();
    });
  }

  /** Resolves when the person leaves. */
  async run(agent: { name: string; description?: string }, sessionId: string | undefined): Promise<Chat> {
    const chat = this.#chat;
    const [commands] = await Promise.all([chat.client.commands(), this.#loadHistory()]);
    this.#composer.completeWith(completion(chat, [...commands, ...LOCAL_COMMANDS]));
    const left = new Promise<void>((resolve) => {
      this.#leave = resolve;
    });
    process.on("SIGTERM", this.#leave).on("SIGHUP", this.#leave);
    process.on("SIGINT", () => this.#interrupt());
    process.stdin.on("end", this.#leave);
    const restore = this.#catchStrayOutput();
    this.#screen.open();
    this.#transcript.print([`${bold(oneLine(agent.name))}  ${dim(oneLine(agent.description ?? ""))}`]);
    void this.#work(sessionId === undefined ? undefined : () => chat.resume(sessionId));
    const polling = setInterval(() => void this.#lookAtBackground(), BACKGROUND_POLL_MS);
    const pollingStaff = setInterval(() => void this.#lookAtStaff(), STAFF_POLL_MS);
    await left;
    clearInterval(polling);
    clearInterval(pollingStaff);
    this.#transcript.settle();
    this.#screen.close();
    restore();
    return chat;
  }

  event(event: RunEvent): void {
    if (this.#busy && this.#busy.doing !== "Cancelling") {
      this.#busy.doing =
        event.type !== "run.waiting" ? "Working" : event.result.approvals.length ? "Waiting for a decision" : "Waiting";
    }
    this.#transcript.event(event);
  }

  note(text: string): void {
    this.#transcript.say(text, dim);
  }

  problem(text: string): void {
    this.#transcript.say(text, bad);
  }

  replay(session: Session): void {
    this.#transcript.replay(session);
    this.#rememberMessages(session);
  }

  async ask(
    pending: PendingApproval,
    alike: PendingApproval[],
    signal: AbortSignal,
    refused?: Decision,
  ): Promise<Answer | undefined> {
    const dialogue: Dialogue = {
      width: this.#screen.width,
      print: (rows) => this.#transcript.print(rows),
      ask: (question) => this.#composer.ask(question, signal),
    };
    return askAbout(dialogue, pending, alike, refused).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      return undefined;
    });
  }

  /** History comes from the sessions themselves, so no file keeps a message whose session was deleted. */
  async #loadHistory(): Promise<void> {
    const recent = await recentSessions(this.#chat.client, SESSIONS_IN_HISTORY);
    const sessions = await Promise.all(recent.map(({ id, owner }) => this.#chat.client.session(id, { owner })));
    for (const session of sessions.reverse()) this.#rememberMessages(session);
  }

  #rememberMessages({ messages }: Session): void {
    for (const { role, text } of messages) if (role === "user") this.#composer.remember(text);
  }

  /** What a local tool prints would otherwise land in the editor. */
  #catchStrayOutput(): () => void {
    const streams = [process.stdout, process.stderr].map((stream) => [stream, stream.write] as const);
    for (const [stream] of streams) {
      stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
        const text = Buffer.from(chunk).toString().trimEnd();
        if (text) this.#transcript.say(text, dim, "call");
        const done = rest.at(-1);
        if (typeof done === "function") queueMicrotask(() => done());
        return true;
      };
    }
    return () => {
      for (const [stream, write] of streams) stream.write = write;
    };
  }

  async #lookAtBackground(): Promise<void> {
    const [work] = this.#busy ? [] : await this.#chat.backgroundNews();
    // A question would take the place of what the person is typing.
    if (work && !this.#busy && !(work.approvals.length && this.#composer.draft))
      await this.#work(() => this.#chat.takeUp(work));
  }

  async #lookAtStaff(): Promise<void> {
    const { handover } = this.#chat.staff;
    const turns = this.#busy ? [] : await this.#chat.staff.news();
    if (turns.length && !this.#busy) await this.#work(() => this.#chat.show(turns));
    else if (handover) this.#screen.refresh();
  }

  /** Does what is to come first, and then takes up each queued message in turn. */
  async #work(first?: () => Promise<unknown>): Promise<void> {
    const chat = this.#chat;
    const ticking = setInterval(() => this.#screen.refresh(), SPINNER_MS);
    const attempt = async (action: () => Promise<unknown>, onFailure?: () => void): Promise<void> => {
      this.#busy = { since: Date.now(), doing: "Working" };
      await action().catch((error: unknown) => {
        this.#transcript.settle();
        this.problem(explain(error));
        onFailure?.();
      });
      this.#transcript.settle();
    };
    if (first) await attempt(first);
    if (!this.#model) this.#showModel();
    for (let text = this.#queue.shift(); text !== undefined; text = this.#queue.shift()) {
      const message = text;
      this.#transcript.print(messageRows(message, this.#screen.width));
      await attempt(
        async () => (await enter(chat, message)) === "exit" && this.#leave(),
        () => this.#takeBackQueue(),
      );
      if (parseCommand(message)) this.#showModel();
    }
    this.#busy = undefined;
    clearInterval(ticking);
    this.#screen.refresh();
  }

  #showModel(): void {
    const { client, sessionId, profile } = this.#chat;
    client.profiles({ sessionId }).then(
      (profiles) => {
        const used = profiles.find(({ name, isCurrent }) => (profile ? name === profile : isCurrent));
        this.#model = used && oneLine([used.name !== "default" && used.name, used.model].filter(Boolean).join(" · "));
        this.#screen.refresh();
      },
      // The footer does without.
      () => {},
    );
  }

  /** What was meant to follow a turn that went wrong is not sent, and not lost. */
  #takeBackQueue(): void {
    if (!this.#queue.length) return;
    this.#composer.draft = [...this.#queue.splice(0), this.#composer.draft].filter(Boolean).join("\n");
  }

  #interrupt(): void {
    if (this.#busy) {
      this.#busy.doing = "Cancelling";
      this.#takeBackQueue();
      this.#chat.cancel();
    } else if (this.#composer.draft) this.#composer.draft = "";
    else if (this.#isAboutToLeave) this.#leave();
    else this.#isAboutToLeave = true;
  }

  #press(key: string): void {
    if (isKeyRelease(key)) return;
    this.#screen.refresh();
    const isInterrupt = matchesKey(key, "ctrl+c");
    this.#isAboutToLeave &&= isInterrupt;
    if (isInterrupt) this.#interrupt();
    else if (matchesKey(key, "ctrl+d") && !this.#composer.draft && this.#busy?.doing !== "Working") this.#leave();
    else if (matchesKey(key, "ctrl+z")) this.#screen.suspend();
    else this.#composer.press(key);
  }

  #hints(): string {
    if (this.#composer.question) return this.#composer.question.hint;
    if (this.#isAboutToLeave) return "Press Ctrl-C again to leave";
    const files = this.#chat.attachments.map(({ name }) => `+ ${oneLine(name)}`);
    const keys = this.#busy ? ["Ctrl-C cancel"] : ["/ commands", "Alt-Enter new line", "Ctrl-D leave"];
    const { length } = this.#chat.background.open;
    const { status, staff } = this.#chat.staff.handover ?? {};
    const answering =
      status === "waiting" ? "Waiting for a person" : staff ? `${oneLine(staff)} is answering` : this.#model;
    return [answering, length && `${length} in the background`, ...files, ...keys].filter(Boolean).join(" · ");
  }

  #render(width: number): string[] {
    const elapsed = Date.now() - (this.#busy?.since ?? 0);
    const spinner = accent(SPINNER[Math.floor(elapsed / SPINNER_MS) % SPINNER.length] ?? "");
    const isWorking = this.#busy && !this.#composer.question;
    const below = [
      "",
      ...(isWorking ? [`${spinner} ${dim(`${this.#busy?.doing} ${Math.floor(elapsed / 1000)}s`)}`] : []),
      ...this.#queue.slice(-3).map((text) => dim(`› ${oneLine(text)} (queued)`)),
      ...this.#composer.rows(width),
      dim(` ${this.#hints()}`),
    ];
    return [
      ...this.#transcript.liveRows(width, Math.max(this.#screen.height - below.length - 1, 1), spinner),
      ...below,
    ];
  }
}
