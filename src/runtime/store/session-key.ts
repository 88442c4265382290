/** The store's own number for a session. */
export type SessionKey = number;
