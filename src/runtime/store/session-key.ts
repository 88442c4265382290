/** The store's own number for a session. No store gives it out again, not even a restored copy of this one. */
export type SessionKey = number;
