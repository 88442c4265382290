import { figures, type RunSummary } from "agentfold/client";
import { Activity } from "lucide-preact";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Empty, Page, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { Wait } from "../components/waits.tsx";
import type { PageProps } from "../pages/pages.ts";
import { useAgent } from "../state/agent.ts";
import { usePages } from "../state/loading.ts";
import { linkTo } from "../state/place.ts";
import { GivenFeedback, RunPill } from "./parts.tsx";
import { currentFilter, type Filter, linkToRuns, queryOf, RunFilter } from "./run-filter.tsx";
import { TimelinePage } from "./timeline.tsx";

function Row({ run }: { run: RunSummary }): VNode {
  return (
    <li>
      <a class="run" href={linkTo("runs", run.runId)}>
        <span class="name asked">{run.input || (run.status === "queued" ? "Not started yet" : "No text")}</span>
        <span class="name muted who">
          {run.user} · <Time at={run.startedAt} />
          {run.waits?.[0] && (
            <>
              {" "}
              · <Wait of={run.waits[0]} />
            </>
          )}
        </span>
        <span class="amounts muted">
          <span>{figures.formatTime(run.duration - run.waited)}</span>
          <span>{figures.formatCount(run.inputTokens + run.outputTokens)} tokens</span>
          <span>{run.cost === null ? "cost unknown" : figures.formatCost(run)}</span>
        </span>
        <RunPill run={run} />
        {run.feedback && <GivenFeedback of={run.feedback} isCut />}
      </a>
    </li>
  );
}

function RunList({ filter }: { filter: Filter }): VNode {
  const { client } = useAgent();
  const loaded = usePages((cursor) => client.runs({ ...queryOf(filter), cursor }));
  return (
    <WhenLoaded of={loaded}>
      {({ pages, showMore }) =>
        pages[0]?.runs.length ? (
          <>
            <ul class="panel runs">
              {pages.flatMap(({ runs }) => runs.map((run) => <Row key={run.runId} run={run} />))}
            </ul>
            {showMore && <Button onClick={showMore}>Show more</Button>}
          </>
        ) : Object.keys(filter).length ? (
          <Empty icon={Activity} title="No run matches">
            <a href={linkTo("runs")}>Show all runs</a>
          </Empty>
        ) : (
          <Empty icon={Activity} title="No runs yet">
            <p>Each message to the agent is a run, from whichever surface it comes.</p>
          </Empty>
        )
      }
    </WhenLoaded>
  );
}

export function RunsPage({ segments: [runId] }: PageProps): VNode {
  const list = useRef(linkTo("runs"));
  if (runId) return <TimelinePage key={runId} runId={runId} back={list.current} />;
  const filter = currentFilter();
  list.current = linkToRuns(filter);
  return (
    <Page title="Runs" lead="What the agent did, for whom, and what it cost. The newest come first." isWide>
      <div class="stack">
        <RunFilter filter={filter} />
        <RunList key={list.current} filter={filter} />
      </div>
    </Page>
  );
}
