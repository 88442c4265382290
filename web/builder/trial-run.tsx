import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Approvals } from "../approvals/approvals.tsx";
import { Files } from "../chat/files.tsx";
import { isOver } from "../chat/turn-state.ts";
import { Problem, WhenLoaded } from "../components/page.tsx";
import { Fields } from "../components/value.tsx";
import { Waits } from "../components/waits.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { useFresh, usePolling } from "../state/loading.ts";
import { linkTo } from "../state/place.ts";
import { StatusPill } from "./parts.tsx";

const POLL_MS = 700;

/** A workflow that the playground has started. It is a stored run, and goes on when the page is left. */
export function TrialRun({ runId }: { runId: string }): VNode {
  const { client } = useAgent();
  const loaded = useFresh(() => client.get(runId), [runId]);
  const isLive = !loaded.value || !isOver(loaded.value);
  // The sidebar gets its session, and the inbox what it asks.
  useEffect(announceChange, [runId, loaded.value?.status]);
  usePolling(loaded.reload, isLive && POLL_MS);
  return (
    <WhenLoaded of={loaded}>
      {({ status, data = null, error, approvals, waits, files }) => (
        <>
          <div class="actions">
            <h2 class="spacer">Result</h2>
            <a href={linkTo("runs", runId)}>Timeline</a>
            <StatusPill status={status} />
          </div>
          <Approvals of={approvals} />
          <Waits of={waits} hasCards />
          <Problem text={error?.message} />
          {status === "completed" && <Fields of={data} />}
          <Files files={files} />
        </>
      )}
    </WhenLoaded>
  );
}
