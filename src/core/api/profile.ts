export interface ProfileInfo {
  /** "default" stands for the agent's own model, if that is no profile. */
  name: string;
  description?: string;
  /** Guests are not told. */
  model?: string;
  /** Whether the next run uses it: in the session that was asked about, or else in a new one. */
  isCurrent: boolean;
  /** Why it cannot be used, such as a missing key. */
  problem?: string;
}
