// The end of a sign-in. If nothing says whose browser made it, its tokens are held back until the code that the browser
// was shown comes from the link's owner. So a link that is passed on connects nobody's account.
import { randomInt } from "node:crypto";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { invalidRequest } from "../../core/errors/refusals.ts";
import { signInCodeIn } from "../../core/text/sign-in-code.ts";
import type { Decide, Host } from "../../engine/host.ts";
import { RUNTIME, type Vault } from "../../engine/vault/vault.ts";

export interface SignIn {
  /** The last part of the link's address. */
  linkId: string;
  /** The link's own entry in the vault. */
  linkName: string;
  owner: string;
  name: string;
  value: string;
}

interface Held extends SignIn {
  code: string;
  triesLeft: number;
  expiresAt: number;
}

interface Decider {
  host: Pick<Host, "vault" | "store" | "log">;
  decide: Decide;
}

export const CODE_MINUTES = 15;
const TRIES = 5;
const PAGE = 200;

const linkIdOf = (url = ""): string => url.slice(url.lastIndexOf("/") + 1);

/** Names are stored in the clear, so this one has the link's key and not its secret. */
const heldName = (linkId: string): string => `held:${linkId.split(".")[0]}`;

/** Stores the credential, and lets every run that waited for the link go on. */
export async function completeSignIn({ host, decide }: Decider, signIn: SignIn): Promise<void> {
  const { linkId, linkName, owner, name, value } = signIn;
  await host.vault.put(owner, name, value);
  // Before the runs go on, since one that needs to wait again must get a link that works.
  await Promise.all([linkName, heldName(linkId)].map((spent) => host.vault.delete(RUNTIME, spent)));
  host.log.info("signed in", { to: name, by: owner });
  for (let after: string | undefined; ; ) {
    const pending = await host.store.approvals.pending({ keys: [owner], owner, after, limit: PAGE });
    for (const { id, run } of pending.filter(({ kind, url }) => kind === "sign-in" && linkIdOf(url) === linkId)) {
      await decide(run.caller, id, { decision: "approve" }).catch((error: unknown) => {
        if (!isAgentfoldError(error) || error.code !== "already-decided") throw error;
      });
    }
    if (pending.length < PAGE) return;
    after = pending.at(-1)?.id;
  }
}

/** Resolves to the code that completes it. */
export async function holdSignIn(vault: Vault, signIn: SignIn): Promise<string> {
  const code = signInCodeIn(String(randomInt(1e8)).padStart(8, "0")) as string;
  const expiresAt = Date.now() + CODE_MINUTES * 60_000;
  const held: Held = { ...signIn, code, triesLeft: TRIES, expiresAt };
  await vault.put(RUNTIME, heldName(signIn.linkId), JSON.stringify(held), { expiresAt, concerns: signIn.owner });
  return code;
}

/** A try is stored before it is judged, so guesses that are sent at once all count. */
async function useTry(vault: Vault, linkId: string): Promise<Held> {
  for (;;) {
    const entry = await vault.get(RUNTIME, heldName(linkId));
    const held: Held | undefined = entry && JSON.parse(entry.value);
    if (!held?.triesLeft || held.linkId !== linkId)
      throw invalidRequest("No code is valid for this sign-in now. Open the link and sign in to get one.");
    const next = { ...held, triesLeft: held.triesLeft - 1 };
    const options = { replaces: entry?.version, expiresAt: held.expiresAt };
    if (await vault.put(RUNTIME, heldName(linkId), JSON.stringify(next), options)) return next;
  }
}

/** Completes the sign-in that was made through `url`, or throws. */
export async function confirmSignIn(decider: Decider, url: string | undefined, answer: unknown): Promise<void> {
  const code = typeof answer === "string" && signInCodeIn(answer);
  if (!code) throw invalidRequest("The answer to a sign-in is the code of eight digits that its last page shows.");
  const held = await useTry(decider.host.vault, linkIdOf(url));
  if (code === held.code) return completeSignIn(decider, held);
  const next = held.triesLeft ? "Check it and send it again." : "Open the link and sign in again for a new one.";
  throw invalidRequest(`That is not the code of this sign-in. ${next}`);
}
