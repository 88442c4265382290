export const RATINGS = ["up", "down"] as const;

export type Rating = (typeof RATINGS)[number];

export const LONGEST_COMMENT = 2000;

/** What a user thinks of a run's answer. */
export interface NewFeedback {
  rating: Rating;
  comment?: string;
}

export interface Feedback extends NewFeedback {
  at: string;
}
