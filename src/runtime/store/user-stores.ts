// What the store keeps of users outside their sessions.
import type { Note } from "../../core/api/session.ts";
import type { User } from "../../core/api/user.ts";
import type { SessionKey } from "./session-key.ts";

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

/** JSON that one request leaves for a later one, which any process may get. */
export interface TicketStore {
  /** A key that exists changes nothing. The ticket is deleted with its `owner`. */
  put(key: string, value: unknown, expiresAt: number, owner?: string): Promise<void>;
  /** Durable. Only the first to ask gets the value. */
  take(key: string): Promise<unknown>;
}

export interface Allowance {
  name: string;
  most: number;
  /** A later period starts from nothing. */
  endsAt: number;
}

export type GuestPlace = { address: string } | { owner: string };

export interface AllowanceStore {
  /** Takes one of each or, if one is used up, none. Resolves to that one. */
  take(allowances: Allowance[]): Promise<Allowance | undefined>;
  /** Those used in the current UTC day by all owners that start with the prefix. */
  tokensOf(prefix: string): Promise<number>;
  /** For the current UTC day, the guest's tokens count against the first address that is given. */
  placeGuest(owner: string, address: string): Promise<void>;
  /** Those used in the current UTC day by all guests of an address, or of the address of one guest. */
  tokensAt(place: GuestPlace): Promise<number>;
}

export interface NoteStore {
  /** Durable. Resolves to false if the owner has `most` notes already. An id that exists changes nothing. */
  add(owner: string, note: Note, most: number, runId: string): Promise<boolean>;
  /** Newest first. */
  list(owner: string): Promise<Note[]>;
  /** Durable. Resolves to whether there was such a note. */
  delete(owner: string, id: string): Promise<boolean>;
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
