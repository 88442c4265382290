// The compiler hides any parameter whose properties are declared in this file, so nothing else may live here.
import type { Attachment, FileInfo, Log } from "./run.ts";
import type { User } from "./user.ts";

/** What the runtime gives a tool. A parameter of this type is hidden from the model. */
export interface ToolContext<Services = unknown> {
  /** Aborts on timeout, cancellation and shutdown. */
  readonly signal: AbortSignal;
  readonly user: User;
  readonly sessionId: string;
  readonly runId: string;
  /** Stays the same when a call is repeated after a crash: use it as an idempotency key. */
  readonly callId: string;
  /** Who approved this call and when (ISO 8601), if it needed approval. */
  readonly approval?: { by: User; at: string };
  /** What the default export of `services.ts` made. */
  readonly services: Services;
  /** The session's folder, which holds its uploads. */
  readonly workspace: string;
  /** Gives the user a file. With `toModel`, the model sees it too. */
  attach(attachment: Attachment): Promise<FileInfo>;
  /** Tells whoever follows the run how the call is going. */
  progress(message: string): void;
  /** The user's value from the vault, else the agent's, else the environment's. It is masked in logs and results. Throws if there is none. */
  secret(name: string): string;
  readonly log: Log;
}
