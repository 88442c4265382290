import * as z from "zod/mini";
import { notFound } from "../core/errors/refusals.ts";
import { maySee, ownerFrom, partsOfOwner } from "../runtime/access/rules.ts";
import { behaviour } from "./route.ts";

export const userDeletion = behaviour({
  // Not in the path, where proxies decode or refuse its slashes. It has no default, so a slip deletes nobody.
  query: z.strictObject({ owner: z.string().check(z.maxLength(4000)) }),
  replies: { 204: [] },
  async handle({ engine: { host, deletions }, caller, query }) {
    const user = partsOfOwner(query.owner);
    const owner = ownerFrom(user);
    if (!maySee(caller, { owner, user })) throw notFound("user");
    const isSelf = owner === caller.owner;
    // Whoever can sign in again would otherwise get a new day's allowance.
    const keepsSpending = isSelf && Number.isFinite(host.limits.userTokensPerDay);
    if (!(await deletions.deleteUser(owner, { keepsSpending })) && !isSelf) throw notFound("user");
    host.log.info("user deleted", { by: isSelf ? "themself" : caller.owner });
    return { status: 204 };
  },
});
