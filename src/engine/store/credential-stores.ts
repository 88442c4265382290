export interface TokenRecord {
  name: string;
  roles: string[];
  tenant?: string;
  createdAt: number;
  expiresAt?: number;
  revokedAt?: number;
}

export interface TokenStore {
  /** Durable. Throws `token-exists` while another token of that name is valid. */
  create(token: TokenRecord, hash: string): Promise<void>;
  /** Only a token that is valid now. */
  find(hash: string): Promise<TokenRecord | undefined>;
  /** Only a token that is valid now. */
  named(name: string): Promise<TokenRecord | undefined>;
  list(): Promise<TokenRecord[]>;
  /** Durable. Resolves to whether there was one to revoke. */
  revoke(name: string): Promise<boolean>;
  everIssued(): Promise<boolean>;
}

export interface SealedCredential {
  owner: string;
  name: string;
  /** Encrypted, and different at each write. */
  sealed: string;
  updatedAt: number;
  /** From then on, no operation finds it. */
  expiresAt?: number | null;
  /** The user that it is about and is deleted with, if that is not `owner`. A later write keeps it. */
  concerns?: string;
}

export interface CredentialStore {
  get(owner: string, name: string): Promise<SealedCredential | undefined>;
  /** By name. */
  ofOwners(one: string, other: string): Promise<SealedCredential[]>;
  /** By owner and name. */
  page(after: { owner: string; name: string } | undefined, limit: number): Promise<SealedCredential[]>;
  /** Durable. With `replaces`, it writes only over that `sealed`, or with null over nothing. Resolves to whether it did. */
  put(credential: SealedCredential, replaces?: string | null): Promise<boolean>;
  /** Durable. With `sealed`, only that write is deleted. Resolves to whether there was one. */
  delete(owner: string, name: string, sealed?: string): Promise<boolean>;
}
