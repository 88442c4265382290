// What a chat platform has to provide. Storing, access, sessions, approvals, splitting and retries are done for it.
import type { FileContent, Log } from "./run.ts";

export interface Sender {
  /** The platform's lasting id, which becomes the user's. */
  id: string;
  name?: string;
  /** A second name by which `allow` and `roles` may list the sender, such as "@login". */
  handle?: string;
  isBot?: boolean;
}

export interface InboundFile {
  name: string;
  mediaType: string;
  size?: number;
  /** Either the content, or JSON from which `download` gets it after the acknowledgement. */
  data?: Uint8Array;
  source?: unknown;
}

export interface InboundMessage {
  /** The same for each delivery of one message, and unique within its thread. */
  id: string;
  /** Where answers go. */
  thread: string;
  sender: Sender;
  /** For a press of a button, the button's value. */
  text: string;
  files?: InboundFile[];
  /** Set if nobody but the sender reads the thread. */
  isPrivate?: boolean;
  /** Set if it is not addressed to the agent. It then counts only from a sender who has addressed it in this thread. */
  isAside?: boolean;
}

export interface Button {
  label: string;
  value: string;
}

export interface OutboundMessage {
  /** The same for each attempt to send it. */
  id: string;
  thread: string;
  /** Markdown, within `maxLength`. */
  text: string;
  buttons?: Button[];
  file?: FileContent & { data: Uint8Array };
  /** For a run that is one call: what the tool returned, which `text` shows too. */
  data?: unknown;
}

/** What `send` and `edit` may add to an error. Without either, sending is tried again at growing intervals. */
export interface SendFailure {
  /** The seconds that the platform asks to wait. */
  retryAfter?: number;
  isPermanent?: boolean;
}

export interface Platform {
  /** Verifies a request to /gateways/<name>, and reads it. The response is sent once the messages are stored. */
  receive?(request: Request): Promise<Response | { messages: InboundMessage[]; response?: Response }>;
  /** Fetches messages until `signal` aborts, in one process at a time. `accept` resolves once they are stored. */
  listen?(accept: (messages: InboundMessage[]) => Promise<void>, signal: AbortSignal): Promise<void>;
  /** Resolves to the platform's id for the message, if `edit` needs one. */
  // biome-ignore lint/suspicious/noConfusingVoidType: an async function with no return statement must fit
  send(message: OutboundMessage): Promise<string | undefined | void>;
  /** With this, answers are streamed. */
  edit?(sentId: string, message: OutboundMessage): Promise<void>;
  /** A thread that only this sender reads. */
  privateThread?(senderId: string): Promise<string>;
  download?(source: unknown): Promise<Uint8Array>;
  maxLength?: number;
  /** The length of Markdown in the platform's own formatting. */
  lengthOf?(markdown: string): number;
  /** Without it, people decide by replying. */
  maxButtons?: number;
  sendsFiles?: boolean;
  /** Set if messages end in a signature, so that a command or a decision is only the first line. */
  hasSignatures?: boolean;
  /** The least time between two messages or edits in one thread. */
  pauseMs?: number;
}

/** JSON that all processes share. */
export interface PlatformMemory {
  get<Value>(key: string): Promise<Value | undefined>;
  /** With `senderId`, it goes when that user is deleted. */
  set(key: string, value: unknown, keepMs?: number, senderId?: string): Promise<void>;
}

export interface PlatformContext {
  /** Throws if the variable is not set, so that the server does not start. Its value is kept out of the log. */
  secret(name: string): string;
  memory: PlatformMemory;
  log: Log;
}

/** The default export of a platform's file under `gateways/`. */
export type CreatePlatform<Options = Record<string, unknown>> = (
  options: Options,
  context: PlatformContext,
) => Platform | Promise<Platform>;
