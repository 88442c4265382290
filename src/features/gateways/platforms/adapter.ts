// Makes a `Platform` of a `chat` adapter. An adapter acknowledges without waiting for what it hands on, and some note a
// delivery as seen before that. So it gets a stand-in for `Chat` that only collects, and the storing is done here.
import type { ActionEvent, Adapter, Attachment, Author, Message, SlashCommandEvent } from "chat";
import type {
  InboundMessage,
  OutboundMessage,
  Platform,
  PlatformMemory,
  SendFailure,
} from "../../../core/api/platform.ts";
import type { Log } from "../../../core/api/run.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { failureOf } from "./http.ts";
import { inert, type MarkdownNode, type Marks, markedText } from "./markup.ts";
import { privateMember, replaceMembers } from "./private-members.ts";

export type Reading = Omit<InboundMessage, "thread" | "isPrivate">;

/** What the adapters' errors may hold. */
export interface AdapterError extends Error {
  code?: string;
  status?: number;
  retryAfter?: number;
  originalError?: AdapterError;
}

export interface Fitting extends Pick<Platform, "maxLength" | "maxButtons" | "sendsFiles" | "pauseMs"> {
  /** Each adapter has its own version of `chat`, so only the parts in use are compared. */
  adapter: Pick<Adapter, "name" | "userName" | "botUserId" | "isDM" | "openDM">;
  log: Log;
  /** For an adapter that keeps more than caches and marks of what it has seen. */
  memory?: PlatformMemory;
  /** Undefined for a message that is not for the agent. Some adapters hand on only the raw request's `body`. */
  read?(message: Message, isPrivate: boolean, body: string): Reading | undefined;
  /** Between the adapter's thread ids and ours, which people type. By default ours lack only the platform's name. */
  threads?: { ours(theirs: string): string; theirs(ours: string): string };
  streams?: boolean;
  /** Set if the adapter asks the platform who it is. It cannot tell its own messages before it knows. */
  needsIdentity?: boolean;
  failureOf?(error: AdapterError): SendFailure | undefined;
  /** The platform's own words for a refusal, if the adapter's message lacks them. */
  reasonOf?(error: AdapterError): string | undefined;
  /** The node for a piece of text outside code. An adapter leaves one of the type "html" as it is. */
  textOf?(text: string): MarkdownNode;
  /** For a platform to which the adapter would send Markdown that it cannot show. */
  marks?: Marks;
}

const PERMANENT = ["VALIDATION_ERROR", "PERMISSION_DENIED", "NOT_FOUND"];
const DEFAULT_WAIT_SECONDS = 5;

function usualFailure({ code = "", status, retryAfter, originalError }: AdapterError): SendFailure {
  if (retryAfter || code === "RATE_LIMITED") return { retryAfter: retryAfter || DEFAULT_WAIT_SECONDS };
  return PERMANENT.includes(code) ? { isPermanent: true } : failureOf(status ?? originalError?.status);
}

/** Their details quote what people wrote, and whatever fails is also thrown. */
export function loggerFor(log: Log) {
  const note = (message: string): void => log.debug(message);
  const logger = { debug() {}, info: note, warn: note, error: note, child: () => logger };
  return logger;
}

const senderOf = ({ userId, fullName, isBot, isMe, isSystem }: Author): InboundMessage["sender"] => ({
  id: userId,
  name: fullName,
  isBot: isBot === true || isMe || isSystem,
});

export const readingOf = ({
  id,
  author,
  text,
  attachments,
}: Pick<Message, "id" | "author" | "text" | "attachments">): Reading => ({
  id,
  text,
  sender: senderOf(author),
  files: attachments.map(({ type, url, name, mimeType, size, fetchMetadata }) => {
    const mediaType =
      /^[\w.+-]+\/[\w.+-]+/.exec(mimeType ?? "")?.[0] ?? (type === "image" ? "image/jpeg" : "application/octet-stream");
    return {
      name: name ?? `${type}.${mediaType.split("/")[1]}`,
      mediaType,
      size,
      source: { type, url, mimeType, fetchMetadata },
    };
  }),
});

function postableOf({ text, buttons, file }: OutboundMessage): Parameters<Adapter["postMessage"]>[1] {
  if (file)
    return { markdown: "", files: [{ filename: file.name, mimeType: file.mediaType, data: Buffer.from(file.data) }] };
  if (!buttons) return { markdown: text };
  const children = buttons.map(({ label, value }) => ({ type: "button" as const, id: value, label }));
  return {
    type: "card",
    children: [
      { type: "text", content: text },
      { type: "actions", children },
    ],
  };
}

type Render = (tree: MarkdownNode) => string;
type Heard = [threadId: string, read: (isPrivate: boolean, body: string) => Reading | undefined];
type Options = { heard: Heard[]; waitUntil?(task: Promise<unknown>): void };

function chatFor({ adapter, memory, read = readingOf }: Fitting): never {
  const hear = async (options: Options, ...heard: Heard): Promise<void> => {
    options.heard.push(heard);
    options.waitUntil?.(Promise.resolve());
  };
  const typed = ({ user, raw }: ActionEvent | SlashCommandEvent, text: string): Reading => {
    const { id, message_id, trigger_id } = raw as Record<string, unknown>;
    return { id: `typed ${id ?? message_id ?? trigger_id}`, sender: senderOf(user), text };
  };
  const state = {
    get: async (key: string) => (await memory?.get(key)) ?? null,
    set: async (key: string, value: unknown, keepMs?: number) => memory?.set(key, value, keepMs),
    delete: async (key: string) => memory?.set(key, null, 0),
    setIfNotExists: async () => true,
    getList: async () => [],
  };
  const chat: Record<string | symbol, unknown> = {
    getState: () => state,
    getUserName: () => adapter.userName,
    processMessage: (_: Adapter, threadId: string, message: Message, options: Options) =>
      hear(options, threadId, (isPrivate, body) => read(message, isPrivate, body)),
    processAction: (event: ActionEvent, options: Options) =>
      hear(options, event.threadId, () => typed(event, event.actionId)),
    processSlashCommand(event: SlashCommandEvent & { channelId: string }, options: Options) {
      const name = { "/ask": "", "/start": "/help" }[event.command] ?? event.command;
      return hear(options, event.channelId, () => typed(event, `${name} ${event.text}`));
    },
  };
  // Reactions, edits and the like.
  const ignore = async (): Promise<void> => {};
  return new Proxy(chat, {
    get: (_, name) => chat[name] ?? (String(name).startsWith("process") ? ignore : undefined),
  }) as never;
}

export type AdapterPlatform = Omit<Platform, "receive"> & {
  receive(request: Request): Promise<{ messages: InboundMessage[]; response: Response }>;
};

export function fromAdapter(fitting: Fitting): AdapterPlatform {
  const adapter = fitting.adapter as Adapter;
  const {
    log,
    maxLength,
    maxButtons,
    sendsFiles,
    pauseMs,
    marks,
    textOf = (value) => ({ type: "text", value }),
  } = fitting;
  const { ours, theirs } = fitting.threads ?? {
    ours: (id: string) => id.slice(adapter.name.length + 1),
    theirs: (thread: string) => `${adapter.name}:${thread}`,
  };
  const converter = privateMember<object>(adapter, "formatConverter");
  const render: Render = marks ? (tree) => markedText(tree, marks) : privateMember(converter, "fromAst");
  replaceMembers(converter, { fromAst: (tree: MarkdownNode) => render(inert(tree, textOf)) });
  const fromMarkdown = privateMember<(text: string) => string>(converter, "fromMarkdown");

  let starting: Promise<void> | undefined;
  const start = async (): Promise<void> => {
    await adapter.initialize(chatFor(fitting));
    if (fitting.needsIdentity && !adapter.botUserId)
      throw new Error(
        "The platform did not say who the bot is. Check the token, and that the platform can be reached.",
      );
  };
  const ready = (): Promise<void> =>
    (starting ??= start().catch((error) => {
      starting = undefined;
      throw error;
    }));
  ready().catch((error) => log.error(messageOf(error)));

  async function call<Result>(work: () => Promise<Result>): Promise<Result> {
    await ready();
    return work().catch((error: AdapterError) => {
      throw Object.assign(
        new Error(fitting.reasonOf?.(error) ?? messageOf(error)),
        fitting.failureOf?.(error) ?? usualFailure(error),
      );
    });
  }
  const { openDM } = adapter;
  return {
    ...{ maxLength, maxButtons, sendsFiles, pauseMs },
    lengthOf: (markdown) => fromMarkdown(markdown).length,
    async receive(request) {
      await ready();
      const options: Options = { heard: [] };
      const body = request.method === "POST" ? Buffer.from(await request.arrayBuffer()) : undefined;
      const copy = new Request(request.url, { method: request.method, headers: request.headers, body });
      const response = await adapter.handleWebhook(copy, options);
      const messages = options.heard.flatMap(([threadId, read]) => {
        const isPrivate = adapter.isDM?.(threadId) ?? false;
        const reading = read(isPrivate, `${body}`);
        return reading ? [{ ...reading, thread: ours(threadId), isPrivate }] : [];
      });
      return { messages, response };
    },
    send: (message) => call(async () => (await adapter.postMessage(theirs(message.thread), postableOf(message))).id),
    edit: fitting.streams
      ? (sentId, message) =>
          call(async () => void (await adapter.editMessage(theirs(message.thread), sentId, postableOf(message))))
      : undefined,
    privateThread: openDM && ((senderId) => call(async () => ours(await openDM.call(adapter, senderId)))),
    async download(source) {
      const data = await adapter.rehydrateAttachment?.(source as Attachment).fetchData?.();
      if (!data) throw new Error("The platform gave no address for it.");
      return new Uint8Array(data);
    },
  };
}
