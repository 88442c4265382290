// What a stored message leads to: a decision, an answer, a change to the run under way, or a new run.
import { detectMediaType } from "@ai-sdk/provider-utils";
import { parseCommand } from "../../core/api/command.ts";
import type { InboundFile, InboundMessage } from "../../core/api/platform.ts";
import { type FileContent, hasEnded } from "../../core/api/run.ts";
import { isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { escaped } from "../../core/text/markdown.ts";
import type { Engine } from "../../engine/engine.ts";
import type { ReadMessage } from "../../engine/host.ts";
import type { Job, JobOutcome, NewJob } from "../../engine/store/jobs.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { RunRecord } from "../../runtime/store/store.ts";
import { digest, followJob } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import { post } from "./outbox.ts";
import { keepTurns, quoteOthers, sessionIn, switchSession, turnsIn } from "./threads.ts";
import { takeAnswer, takeDecision } from "./waits.ts";

type StoredUpload = Omit<InboundFile, "data"> & { base64?: string };

interface StoredMessage extends Pick<InboundMessage, "thread" | "sender" | "text"> {
  key: string;
  isPrivate: boolean;
  files: StoredUpload[];
  /** In place of `text`, which `beforeContent` has yet to see. */
  sealed?: string;
}

const DOWNLOAD_ATTEMPTS = 3;
/** Beyond this, whatever fails is taken to be the message's fault, which must not hold up its thread. */
const MOST_ATTEMPTS = 20;
const REFUSALS = /^(invalid-|unknown-|refused|forbidden|too-large|queue-full|not-found)/;
/** These show, or carry on, what was said elsewhere. */
const PRIVATE_COMMANDS = ["sessions", "resume", "export"];

export function messageJob(
  { hooks, vault }: Engine["host"],
  { name }: Gateway,
  { owner }: Caller,
  { id, thread, sender, text, files = [], isPrivate }: InboundMessage,
): NewJob {
  const key = digest(name, thread, id);
  const uploads = files.map(({ data, ...file }) => ({ ...file, base64: data && Buffer.from(data).toString("base64") }));
  // A platform wants its receipt sooner than a guard may answer, and the text may be for no model, as a decision is.
  const sealed = hooks.has("beforeContent") ? vault.seal(text.trim(), key) : undefined;
  const payload: StoredMessage = {
    key,
    thread,
    sender,
    text: sealed ? "" : text.trim(),
    sealed,
    isPrivate: !!isPrivate,
    files: uploads,
  };
  return { queue: `${name} receive`, lane: `receive ${digest(name, thread)}`, key, owner, payload };
}

class Handling {
  readonly next: NewJob[] = [];
  readonly #engine: Engine;
  readonly #gateway: Gateway;
  readonly #message: StoredMessage;
  readonly #attempts: number;

  constructor(engine: Engine, gateway: Gateway, { payload, attempts }: Job<StoredMessage>) {
    this.#engine = engine;
    this.#gateway = gateway;
    this.#message = payload;
    this.#attempts = attempts;
  }

  say(text: string): void {
    const { thread, key } = this.#message;
    this.next.push(...post(this.#gateway, { thread }, `${key} ${text}`, { text }));
  }

  async handle(caller: Caller): Promise<void> {
    const [engine, gateway, message] = [this.#engine, this.#gateway, this.#message];
    if (message.sealed) message.text = engine.host.vault.unseal(message.sealed, message.key);
    const { text, thread, isPrivate } = message;
    const order = gateway.platform.hasSignatures ? (text.split(/\r?\n/, 1)[0] as string) : text;
    const verdict = await takeDecision(engine, gateway, caller, order);
    if (verdict !== undefined) return this.say(verdict);
    if (gateway.call) return this.say("There is no such request.");
    const { command, isAside: isBuiltIn, text: typed = order } = (await this.#commandIn(order, caller)) ?? {};
    if (isBuiltIn && !isPrivate && PRIVATE_COMMANDS.includes(command ?? ""))
      return this.say(`/${command} works only in a private chat with me.`);
    // Steering and answers carry only text.
    const isPlain = !command && !message.files.length;
    const sessionId = await sessionIn(gateway, thread, caller);
    // A mail's signature may bring a logo, which must not keep its text from being the answer.
    if (!command && text && (await takeAnswer(engine, gateway, caller, { ...message, sessionId })))
      return this.say(isPlain ? "" : "I have taken the text as your answer, without the files.");

    const current = await engine.runs.current(caller, sessionId);
    const open = current && !hasEnded(current.status) ? current : undefined;
    if (command === "stop" && isBuiltIn) {
      if (open) await this.#cancel(open);
      return this.say(open ? "Stopped." : "There is nothing to stop.");
    }
    // On a later attempt, the open run may be this message's own.
    if (open && !command && this.#attempts === 1 && (await this.#yieldsTo(open, isPlain))) return;
    const run = await this.#submit(caller, command ? typed : text, sessionId, !!command);
    if (open?.status === "waiting" && run?.session === open.session && run.id !== open.id)
      this.say("I will get to this once the open request is settled. /stop cancels that.");
  }

  /** "/tmp is full" is none. Throws if it is a mistyped one. */
  async #commandIn(text: string, caller: Caller): Promise<ReadMessage | undefined> {
    if (parseCommand(text)?.name === "stop") return { text, command: "stop", isAside: true };
    const { host } = this.#engine;
    // Telegram's Start button sends this, which is no slip of the sender's.
    return host.readMessage(caller, text, host)?.catch((error) => {
      if (text !== "/start" || error?.code !== "unknown-command") throw error;
      return host.readMessage(caller, "/help", host);
    });
  }

  async #cancel(run: RunRecord): Promise<void> {
    await this.#engine.host.store.runs.post(run.id, { type: "cancelled" }).catch((error) => {
      // It is a reply by staff that has yet to start, and ends by itself at once.
      if (!isAgentfoldError(error) || error.code !== "forbidden") throw error;
    });
    this.#engine.runs.noticeInbox(run);
  }

  /** Resolves to true if the message is not to become a run. */
  async #yieldsTo(open: RunRecord, isPlain: boolean): Promise<boolean> {
    const { whenBusy } = this.#gateway;
    if (whenBusy === "decline") {
      this.say("I am still working on your last message. Send this one again afterwards, or send /stop.");
      return true;
    }
    if (open.status === "waiting") return false;
    if (whenBusy === "interrupt") {
      if (!(await this.#engine.runs.isReplaying(open))) await this.#cancel(open);
    } else if (whenBusy === "steer" && isPlain) {
      return this.#engine.runs.steer(open, this.#message.text).then(
        () => true,
        (error) => (/^run-(ended|not-started)$/.test(error?.code) ? false : Promise.reject(error)),
      );
    }
    return false;
  }

  async #submit(caller: Caller, text: string, sessionId: string, isCommand: boolean): Promise<RunRecord | undefined> {
    const [{ runs, host }, gateway] = [this.#engine, this.#gateway];
    const { key, thread, isPrivate } = this.#message;
    const files = await this.#download();
    if (!text && !files.length) return undefined;
    const isShared = !isPrivate && !isCommand;
    const turns = isShared ? await turnsIn(gateway, thread) : [];
    const preface = await quoteOthers(host.store, turns, caller);
    const run = await runs.submit(caller, {
      input: text,
      sessionId,
      files,
      preface,
      idempotencyKey: key,
      isPatient: true,
    });
    if (run.sessionId !== sessionId) await switchSession(this.#engine, gateway, thread, caller, run.sessionId);
    if (isShared) await keepTurns(gateway, thread, [...turns, { runId: run.id, owner: digest(caller.owner) }]);
    this.next.push(followJob(run, { gateway: gateway.name, thread }, { isReply: true }));
    return run;
  }

  async #download(): Promise<FileContent[]> {
    const { platform, log } = this.#gateway;
    const files: FileContent[] = [];
    let room = this.#engine.host.limits.requestBytes;
    for (const { name, mediaType, size = 0, base64, source } of this.#message.files) {
      const read = async (): Promise<Uint8Array | undefined> =>
        base64 === undefined ? platform.download?.(source) : Buffer.from(base64, "base64");
      const failed = (error: unknown): undefined => {
        if (this.#attempts < DOWNLOAD_ATTEMPTS) throw error;
        log.warn(`An attachment could not be fetched: ${messageOf(error)}`);
      };
      const data = size > room ? undefined : await read().catch(failed);
      if (data && data.byteLength <= room) {
        room -= data.byteLength;
        // Teams does not say what kind a pasted image is, and a provider may refuse one that is labelled wrongly.
        const seen = mediaType.startsWith("image/") ? detectMediaType({ data, topLevelType: "image" }) : undefined;
        files.push({ name, mediaType: seen ?? mediaType, data });
      } else
        this.say(
          `${escaped(name)} ${data || size > room ? "is too large" : "could not be fetched"}, so I have left it out.`,
        );
    }
    return files;
  }
}

export async function handleMessage(engine: Engine, gateway: Gateway, job: Job<StoredMessage>): Promise<JobOutcome> {
  const { sender, thread, isPrivate } = job.payload;
  const handling = new Handling(engine, gateway, job);
  // A new build may have dropped the sender since the message was stored.
  const caller = gateway.callerOf(sender, { thread, isPrivate });
  try {
    if (caller) await handling.handle(caller);
  } catch (error) {
    if (isAgentfoldError(error) && REFUSALS.test(error.code)) handling.say(error.message);
    else if (job.attempts < MOST_ATTEMPTS) throw error;
    else {
      gateway.log.error("A message could not be handled, and is given up.", { thread, error });
      handling.say("I could not handle this message. Please send it again.");
    }
  }
  return { is: "done", next: handling.next };
}
