// The numbers beside the sidebar's links. They are apart from their pages, which are loaded only when opened.

import type { AgentClient } from "agentfold/client";
import type { VNode } from "preact";
import { useAgent } from "../state/agent.ts";
import { useFresh } from "../state/loading.ts";

export interface Waiting {
  count: number;
  /** Whether there are further pages, which were not counted. */
  hasMore: boolean;
}

export async function countApprovals(client: AgentClient): Promise<Waiting> {
  const { approvals, next } = await client.approvals({ limit: 20 });
  return { count: approvals.length, hasMore: !!next };
}

/** The users who wait for anyone, or for this member of staff. */
export async function countHandovers(client: AgentClient): Promise<Waiting> {
  const { handovers, next } = await client.handovers.list({ limit: 100 });
  const waiting = handovers.filter(
    ({ status, isMine, waitingSince }) => status === "waiting" || (isMine && waitingSince),
  );
  return { count: waiting.length, hasMore: !!next };
}

export function WaitingCount({ load }: { load(client: AgentClient): Promise<Waiting> }): VNode | null {
  const { client } = useAgent();
  const { value } = useFresh(() => load(client), []);
  if (!value?.count) return null;
  return (
    <span class="count">
      {value.count}
      {value.hasMore && "+"}
      <span class="unseen"> waiting</span>
    </span>
  );
}
