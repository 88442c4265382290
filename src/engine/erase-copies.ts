import { partsOfOwner } from "../runtime/access/rules.ts";
import { scopeOf } from "../runtime/calls/hooks/run-hooks.ts";
import { Invocation } from "../runtime/calls/tools/invoke.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { Host } from "./host.ts";

/** Calls `onDeleteUser` in the agent and in each subagent. Throws `interceptor-failed`. */
export async function eraseCopies(root: Host, owner: string): Promise<void> {
  const { id, tenant } = partsOfOwner(owner);
  const caller = { owner, user: { id, tenant, roles: [], attributes: {} }, isMember: false };
  for (const host of [root, ...root.subagents.values()].filter(({ hooks }) => hooks.has("onDeleteUser"))) {
    // With the user's own secrets, which may be what it takes to reach their copies.
    const secrets = await host.vault.secretsOf(owner, host.secrets);
    const invocation = new Invocation(
      scopeOf({ ...host, secrets }, { id: "", sessionId: "", caller } as unknown as RunRecord),
    );
    await host.hooks.run("onDeleteUser", invocation, host.limits.toolTimeout, () => ({ id, tenant, owner }));
  }
}
