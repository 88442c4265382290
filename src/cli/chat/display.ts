import type { Decision, PendingApproval, RunEvent } from "../../core/api/run.ts";
import type { Session } from "../../core/api/session.ts";
import type { Answer } from "../answer.ts";

/** How a chat reaches the person: in a terminal, or as plain lines. */
export interface Display {
  event(event: RunEvent): void;
  note(text: string): void;
  problem(text: string): void;
  /** Shows what was said earlier in a session that is taken up again. */
  replay(session: Session): void;
  /**
   * Absent if nobody can be asked. Resolves to undefined once `signal` aborts.
   * `alike` holds it and the others that can be decided with it. `refused` is the last answer, if the agent did not accept it.
   */
  ask?(
    pending: PendingApproval,
    alike: PendingApproval[],
    signal: AbortSignal,
    refused?: Decision,
  ): Promise<Answer | undefined>;
}
