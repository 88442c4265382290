import type { PersonAsked, WaitOpened } from "../log/entries.ts";

const BRAND = Symbol.for("agentfold.wait");

/** The person is shown the call's name and arguments, unless this gives others. */
export interface PersonRequest extends Partial<Omit<PersonAsked, "deciders" | "agent">> {
  /** The default is the run's user for a wait with a `kind`, and else those who approve the agent's calls. */
  approvers?: readonly string[];
}

export interface WaitRequest extends Pick<WaitOpened, "isBrief"> {
  on: PersonRequest | { signal: string } | "time";
  /** When the wait expires. The default is `limits.approvalWait` from now. */
  until?: number;
}

/** What a kind of wait for a person means for its call. The feature that opens such waits brings their rules. */
export interface WaitRules {
  /** With it, the person's answer is the call's result. Otherwise the tool runs again. */
  takesAnswer?: boolean;
  /** What the call's result says in each case. */
  rejected: string;
  expired: string;
}

export const QUESTION_RULES: WaitRules = {
  takesAnswer: true,
  expired: "The user did not answer in time.",
  rejected: "The user declined to answer.",
};

/**
 * A tool returns this when it cannot go on, and has done nothing that would harm to repeat. It holds no memory
 * meanwhile. It runs again as soon as any of its waits is resolved, and finds them in `site.call.waits`.
 */
export class Wait {
  /** The command line and a built app each have a copy of this class. */
  static [Symbol.hasInstance](value: unknown): boolean {
    return Object(value)[BRAND] === true;
  }

  readonly [BRAND] = true;
  /** Empty if the log already says what the call waits for. */
  readonly requests: WaitRequest[];

  constructor(...requests: WaitRequest[]) {
    this.requests = requests;
  }
}
