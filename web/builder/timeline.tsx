import { figures, type Timeline } from "agentfold/client";
import { ArrowLeft } from "lucide-preact";
import type { VNode } from "preact";
import { isOver } from "../chat/turn-state.ts";
import { Column, Problem, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { Waits } from "../components/waits.tsx";
import { useAgent } from "../state/agent.ts";
import { useLoaded, usePolling } from "../state/loading.ts";
import { linkToChat } from "../state/owner.ts";
import { GivenFeedback, RunPill, Tiles, unpricedNote } from "./parts.tsx";
import { RunActions } from "./run-actions.tsx";
import { linkToRuns } from "./run-filter.tsx";
import { Spans } from "./spans.tsx";

const { formatCost, formatCount, formatTime } = figures;
const POLL_MS = 1500;

function RunView({ run, back, onChange }: { run: Timeline; back: string; onChange(): void }): VNode {
  const { me } = useAgent();
  return (
    <>
      <header class="stack run-head">
        <a class="back muted" href={back}>
          <ArrowLeft size={14} aria-hidden="true" /> Runs
        </a>
        <h1>{run.input.slice(0, 300) || "Run"}</h1>
        <p class="actions muted">
          <RunPill run={run} />
          <span>
            <a href={linkToRuns({ owner: run.owner })} title="All runs of this user">
              {run.user}
            </a>{" "}
            · <Time at={run.startedAt} /> ·
          </span>
          <a href={linkToChat(run, me)}>Open chat</a>
        </p>
        <Waits of={run.waits} />
      </header>
      <Problem text={run.error?.message} />
      {run.feedback && (
        <p class="panel padded">
          <GivenFeedback of={run.feedback} />
        </p>
      )}
      <RunActions run={run} onChange={onChange} />
      <Tiles
        of={[
          ["Time", formatTime(run.duration - run.waited), run.waited > 0 && `and ${formatTime(run.waited)} of waiting`],
          ["Tokens in", formatCount(run.inputTokens), figures.formatCached(run)],
          ["Tokens out", formatCount(run.outputTokens), figures.formatReasoning(run)],
          ["Cost", formatCost(run), unpricedNote(run.unpriced)],
        ]}
      />
      <section class="panel spans" aria-label="Timeline">
        <div class="span-head label" aria-hidden="true">
          <span>Step</span>
          <span class="scale">
            <span>0</span>
            {formatTime(run.duration)}
          </span>
          <span class="amount took">Time</span>
          <span class="amount tokens">Tokens</span>
          <span class="amount cost">Cost</span>
        </div>
        {run.spans.length ? <Spans of={run.spans} run={run} depth={0} /> : <p class="none">No step has finished.</p>}
      </section>
    </>
  );
}

export function TimelinePage({ runId, back }: { runId: string; back: string }): VNode {
  const { client } = useAgent();
  const loaded = useLoaded(() => client.timeline(runId), [runId]);
  const isLive = !!loaded.value && !isOver(loaded.value);
  usePolling(loaded.reload, isLive && POLL_MS);
  return (
    <Column class="wide close">
      <WhenLoaded of={loaded}>{(run) => <RunView run={run} back={back} onChange={loaded.reload} />}</WhenLoaded>
    </Column>
  );
}
