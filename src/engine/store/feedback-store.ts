import type { Feedback, Rating } from "../../core/api/feedback.ts";
import type { Caller, Reach } from "../../runtime/access/rules.ts";

/** A run has one feedback at most, which goes with its session. */
export interface FeedbackStore {
  /** Durable. Throws `not-found` if the run has been deleted. */
  set(run: { id: string; caller: Caller }, feedback: Feedback): Promise<void>;
  /** Durable. */
  delete(runId: string): Promise<void>;
  of(runIds: string[]): Promise<Map<string, Feedback>>;
  /** Of what was given at `from` or later. */
  count(reach: Reach, from: number): Promise<Record<Rating, number>>;
}
