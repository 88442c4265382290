import type { SessionKey } from "../../runtime/store/session-key.ts";

export interface UserStore {
  /** The owners of whom something is stored, in order. With `ending`, only those that end so. */
  owners(filter: { ending?: string; after?: string; limit: number }): Promise<string[]>;
  /** Durable once it has begun: if it breaks off, housekeeping finishes it. Resolves to whether anything was stored. */
  delete(owner: string, options: UserDeletion): Promise<boolean>;
}

export interface UserDeletion {
  keepsSpending?: boolean;
  onSessionDeleted?(session: SessionKey): void;
}
