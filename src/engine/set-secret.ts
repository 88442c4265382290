import { invalidRequest } from "../core/errors/refusals.ts";
import { SECRET_NAME, type Vault } from "./vault/vault.ts";

export const LONGEST_SECRET = 65_536;

/** Never quotes the name, which may be a value that was put in the wrong place. */
export function checkSecretName(name: string): void {
  if (!SECRET_NAME.test(name))
    throw invalidRequest('A secret\'s name is up to 128 letters, digits and "_", and starts with no digit.');
  if (name.startsWith("AGENTFOLD_"))
    throw invalidRequest("Names that start with AGENTFOLD_ are read only from the environment.");
}

/** White space around the value is dropped, as it is from a variable's. */
export async function setSecret(vault: Vault, owner: string, name: string, given: string): Promise<void> {
  checkSecretName(name);
  const value = typeof given === "string" ? given.trim() : "";
  if (!value) throw invalidRequest(`The value of ${name} is empty.`);
  if (value.length > LONGEST_SECRET)
    throw invalidRequest(`The value of ${name} is longer than ${LONGEST_SECRET} characters.`);
  if (value.includes("\0") || !value.isWellFormed())
    throw invalidRequest(
      `The value of ${name} is not UTF-8 text. Save it as such, or encode it, for example as base64.`,
    );
  await vault.put(owner, name, value);
}
