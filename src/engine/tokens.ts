import { createHash, randomBytes } from "node:crypto";
import { invalidRequest } from "../core/errors/refusals.ts";
import type { TokenRecord, TokenStore } from "./store/credential-stores.ts";

export const TOKEN_PREFIX = "af_";

/** A token has 256 random bits, so a fast hash is enough. */
export const hashToken = (token: string): string => createHash("sha256").update(token).digest("hex");

/** Resolves to the token, which is stored only as a hash. */
export async function issueToken(store: TokenStore, details: Omit<TokenRecord, "createdAt">): Promise<string> {
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,99}$/u.test(details.name))
    throw invalidRequest("A token's name has up to 100 letters, digits and _ . @ + -");
  const token = TOKEN_PREFIX + randomBytes(32).toString("base64url");
  await store.create({ ...details, createdAt: Date.now() }, hashToken(token));
  return token;
}
