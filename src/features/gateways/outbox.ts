import type { Button, OutboundMessage, SendFailure } from "../../core/api/platform.ts";
import type { FileInfo } from "../../core/api/run.ts";
import { messageOf } from "../../core/errors/error.ts";
import { escaped } from "../../core/text/markdown.ts";
import { retryLater } from "../../engine/job-worker.ts";
import { type Job, type JobOutcome, type NewJob, REMEMBERED_MS } from "../../engine/store/jobs.ts";
import type { Store } from "../../engine/store/store.ts";
import { digest } from "./delivery.ts";
import type { Gateway } from "./gateway.ts";
import { splitMarkdown } from "./split.ts";

/** With the worker's intervals, about a day. */
const MOST_ATTEMPTS = 300;
/** GitHub's limits, the longest, last an hour. A wrong header must not silence a gateway for days. */
const LONGEST_PAUSE_MS = 60 * 60_000;

/** A thread, or a sender's private one, which is looked up when it is sent to. */
export type Recipient = { thread: string } | { senderId: string };

export interface Content {
  text: string;
  buttons?: Button[];
  file?: FileInfo;
  data?: unknown;
  /** Messages that name the same slot replace each other. */
  slot?: string;
  /** A part of an answer, which the next one makes good if it is lost. */
  isDraft?: boolean;
}

type Outgoing = Content & { id: string; to: Recipient };

// A space of no width keeps these readable and makes them inert. Markdown may hide them behind escapes.
const MASS_MENTION =
  /(?<!\w)@(?=\\?(?:everyone|here|channel|all)\b)|<(?=\\?!(?:everyone|here|channel|group|subteam)|\\?@\\?&)/gi;

export function partsOf({ platform }: Gateway, text: string): string[] {
  const { maxLength = Number.POSITIVE_INFINITY, lengthOf } = platform;
  return splitMarkdown(text.replace(MASS_MENTION, "$&\u200b"), maxLength, lengthOf?.bind(platform));
}

export const cannotSend = ({ name }: FileInfo): string => `The file ${escaped(name)} cannot be sent here.`;

/** The jobs that send `content`. The same `key` is sent once, however often this is called. */
export function post(gateway: Gateway, to: Recipient, key: string, content: Content): NewJob[] {
  const queue = `${gateway.name} send`;
  const lane = `send ${digest(gateway.name, JSON.stringify(to))}`;
  const { slot, data, isDraft } = content;
  const parts = content.file ? [""] : partsOf(gateway, content.text);
  return parts.slice(0, isDraft ? 1 : undefined).map((text, index) => {
    const id = digest(lane, key, `${index}`);
    const payload: Outgoing = {
      ...content,
      id,
      to,
      text,
      slot: index ? undefined : slot,
      data: index ? undefined : data,
    };
    return { queue, lane, payload, ...(isDraft ? { isSkippable: true } : { key: id }) };
  });
}

export function sender(store: Store, gateway: Gateway): (job: Job<Outgoing>) => Promise<JobOutcome> {
  const { platform, memory, log } = gateway;
  const done = { is: "done", pauseMs: platform.pauseMs } as const;
  // A platform's limit may be the whole bot's, so all threads wait for it. One that drafts meet is often only on edits.
  let [pausedUntil, draftsPausedUntil] = [0, 0];

  async function send({ id, to, text, buttons, file, data: result, slot, isDraft }: Outgoing): Promise<void> {
    const thread = "thread" in to ? to.thread : await platform.privateThread?.(to.senderId);
    const data = file && (await store.files.data(file.id));
    if (!thread || (file && !data)) return;
    const message: OutboundMessage = {
      id,
      thread,
      text,
      buttons,
      data: result,
      file: file && data && { ...file, data },
    };
    const shown = slot ? await memory.get<{ sentId: string; text: string }>(`slot ${slot}`) : undefined;
    if (shown?.text === digest(text)) return;
    let sentId = shown?.sentId;
    if (sentId && platform.edit) {
      // Someone may have deleted the draft.
      await platform.edit(sentId, message).catch(async (error: SendFailure) => {
        if (isDraft || !error?.isPermanent) throw error;
        await platform.send(message);
      });
    } else sentId = (await platform.send(message)) ?? undefined;
    if (slot && isDraft) await memory.set(`slot ${slot}`, { sentId, text: digest(text) }, REMEMBERED_MS);
  }

  return async (job) => {
    const { id, isDraft, to, file } = job.payload;
    if (isDraft && Date.now() < Math.max(pausedUntil, draftsPausedUntil)) return done;
    if (Date.now() < pausedUntil) return { is: "due", at: pausedUntil };
    try {
      await send(job.payload);
      return done;
    } catch (error) {
      const { retryAfter, isPermanent } = Object(error) as SendFailure;
      const until = Date.now() + Math.min((retryAfter || 0) * 1000, LONGEST_PAUSE_MS);
      if (isDraft) {
        draftsPausedUntil = Math.max(draftsPausedUntil, until);
        return done;
      }
      if (retryAfter) pausedUntil = Math.max(pausedUntil, until);
      const isGivenUp = isPermanent || (!retryAfter && job.attempts >= MOST_ATTEMPTS);
      const fields = { ...to, attempts: job.attempts, cause: messageOf(error) };
      if (isGivenUp) log.error("A message could not be sent, and is given up.", fields);
      else log.warn("A message could not be sent, and will be tried again.", fields);
      if (isGivenUp) return { ...done, next: file && post(gateway, to, id, { text: cannotSend(file) }) };
      return retryAfter ? { is: "due", at: pausedUntil } : retryLater(job);
    }
  };
}
