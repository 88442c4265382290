import { ownerFrom, partsOfOwner } from "../access/rules.ts";
import type { Store } from "../store/store.ts";
import type { Deletions } from "./deletions.ts";

/** Few enough that other users' runs do not wait long for the store. */
const SESSIONS_AT_ONCE = 50;

/**
 * Deletes all that is stored of a user, and resolves to whether there was anything. Their tokens go last, so a
 * deletion that breaks off can be asked for again.
 */
export async function deleteUser(
  store: Store,
  deletions: Deletions,
  givenOwner: string,
  { keepsSpending }: { keepsSpending?: boolean } = {},
): Promise<boolean> {
  const owner = ownerFrom(partsOfOwner(givenOwner));
  const users = await store.users();
  let hadSessions = false;
  for (let isDone = false; !isDone; ) {
    const some = await users.someSessions(owner, SESSIONS_AT_ONCE);
    if (some.length) await deletions.delete(some);
    hadSessions ||= some.length > 0;
    isDone = some.length < SESSIONS_AT_ONCE;
  }
  // Or the last transaction would have to sum every run that has ended since.
  await store.usage.catchUp();
  const latest = await users.delete(owner, { keepsSpending });
  await deletions.afterDeleting(latest ?? []);
  return hadSessions || !!latest;
}
