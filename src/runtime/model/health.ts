import type { ModelError } from "./model.ts";

export interface Asker {
  /** Goes before those that are not. */
  isUrgent: boolean;
  /** It leaves rather than sit out a longer pause. */
  patienceMs: number;
  signal: AbortSignal;
}

/** The leave for one request. Whoever has it says what came of that. */
export interface Permit {
  answered(): void;
  failed(error: ModelError): void;
}

/** What the runs of this process have learned of one model under one key. Providers set their limits by both. */
export interface Health {
  readonly isDown: boolean;
  /** When a run that was turned away should come back. */
  readonly resumeAt: number;
  readonly pausedUntil: number;
  /** The latest failure that waiting may cure. It is the reason for a run that is not let through. */
  readonly lastError?: ModelError;
  /** False while the model is down, except for one request at a time that probes it. */
  admits(): boolean;
  /** Undefined unless the provider's rate lets a request go out at once. */
  tryEnter(): Permit | undefined;
  /** Resolves to undefined if the signal aborts or a pause outlasts the asker's patience. */
  enter(asker: Asker): Promise<Permit | undefined>;
}
