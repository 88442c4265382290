import type { VNode } from "preact";
import { useAgent } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { useLoaded } from "../state/requests.ts";

/** For the sidebar: the users who wait for anyone, or for this member of staff. */
export function HandoverCount(): VNode | null {
  const { client } = useAgent();
  const { value, reload } = useLoaded(() => client.handovers.list({ limit: 100 }), []);
  useOnChange(reload);
  const count = value?.handovers.filter(
    ({ status, isMine, waitingSince }) => status === "waiting" || (isMine && waitingSince),
  ).length;
  if (!count) return null;
  return (
    <span class="count">
      {count}
      {value?.next && "+"}
      <span class="unseen"> waiting</span>
    </span>
  );
}
