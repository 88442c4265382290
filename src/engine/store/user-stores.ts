import type { User } from "../../core/api/user.ts";
import type { SessionKey } from "../../runtime/store/session-key.ts";

/** What a browser showed to sign in. A token is looked up again with each request, so that revoking it takes effect. */
export type SignInProof = { tokenHash: string } | { issuer: string; user: User };

export interface SignInStore {
  /** Durable. Also removes those that have expired. */
  create(hash: string, owner: string, proof: SignInProof, expiresAt: number): Promise<void>;
  /** Only one that has not expired. */
  find(hash: string): Promise<SignInProof | undefined>;
  /** Durable. */
  delete(hash: string): Promise<void>;
}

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
