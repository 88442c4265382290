import type { WaitKind } from "../../../core/api/run.ts";

const BRAND = Symbol.for("agentfold.wait");

/**
 * A tool returns this when it cannot go on without someone, and nothing has taken effect. The run waits as it does for
 * an approval. The answer then is the call's result, except after a sign-in, when the tool runs again.
 */
export class Wait {
  /** The command line and a built app each have a copy of this class. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return Object(value)[BRAND] === true;
  }

  readonly [BRAND] = true;
  /** Absent if the log already says what the call waits for. */
  readonly request: { kind: WaitKind; url?: string } | undefined;

  constructor(request?: Wait["request"]) {
    this.request = request;
  }
}
