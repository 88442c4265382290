import type { WaitKind } from "../../core/run.ts";

/**
 * A tool returns this when it cannot go on without someone, and nothing has taken effect. The run waits as it does for
 * an approval. The answer then is the call's result, except after a sign-in, when the tool runs again.
 */
export class Wait {
  /** Absent if the log already says what the call waits for. */
  readonly request: { kind: WaitKind; url?: string } | undefined;

  constructor(request?: Wait["request"]) {
    this.request = request;
  }
}
