import { figures, type Span, type Timeline } from "agentfold/client";
import { ArrowLeft, Bot, Clock, type LucideIcon, MessageSquare, Shrink, Sparkles, Wrench, Zap } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Fold } from "../components/fold.tsx";
import { Problem, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { Fields } from "../components/value.tsx";
import { useAgent } from "../state/agent.ts";
import { linkTo } from "../state/place.ts";
import { useLoaded } from "../state/requests.ts";
import { StatusPill, Tiles, unpricedNote } from "./parts.tsx";
import { SentRequestView } from "./sent-request.tsx";

const { formatCost, formatCount, formatTime } = figures;
const POLL_MS = 1500;

const KINDS: Record<Span["kind"], [LucideIcon, (name: string) => string]> = {
  model: [Sparkles, (name) => name],
  compaction: [Shrink, (name) => `Summary by ${name}`],
  answer: [Zap, (name) => `Answer by ${name}`],
  tool: [Wrench, (name) => name],
  subagent: [Bot, (name) => name.replace(/^delegate_to_/, "")],
  wait: [Clock, (name) => `Wait for ${name}`],
  steering: [MessageSquare, () => "Message from the user"],
};

function SpanRow({ span, run, depth }: { span: Span; run: Timeline; depth: number }): VNode {
  const { kind, name, start, duration, status, inputTokens, outputTokens, details, children } = span;
  const [Icon, titleOf] = KINDS[kind];
  const share = (time: number): string => `${(100 * time) / Math.max(run.duration, 1)}%`;
  const hasSpent = inputTokens + outputTokens + span.unpriced > 0;
  const summary = (
    <>
      <span class="what" style={{ "--depth": depth }}>
        <Icon size={15} aria-hidden="true" />
        <span class="name">{titleOf(name)}</span>
        {status !== "ok" && <StatusPill status={status} />}
      </span>
      <span class="track" aria-hidden="true">
        <span style={{ "--start": share(start), "--length": share(duration) }} />
      </span>
      <span class="amount took">{formatTime(duration)}</span>
      <span class="amount tokens muted">
        {hasSpent && `${formatCount(inputTokens)} → ${formatCount(outputTokens)}`}
      </span>
      <span class="amount cost muted">{hasSpent && formatCost(span)}</span>
    </>
  );
  return (
    <li>
      <Fold class={`span of-${status === "error" ? status : kind}`} summary={summary}>
        {() => (
          <>
            <Fields
              of={{
                started: `after ${formatTime(start)}`,
                ...(hasSpent && { usage: figures.formatUsage(span) }),
                ...details,
              }}
            />
            {span.hasRequest && <SentRequestView runId={run.runId} span={span.id} />}
          </>
        )}
      </Fold>
      {children.length > 0 && <Spans of={children} run={run} depth={depth + 1} />}
    </li>
  );
}

function Spans({ of, run, depth }: { of: Span[]; run: Timeline; depth: number }): VNode {
  return (
    <ul>
      {of.map((span) => (
        <SpanRow key={span.id} span={span} run={run} depth={depth} />
      ))}
    </ul>
  );
}

function RunView({ run }: { run: Timeline }): VNode {
  const { me } = useAgent();
  return (
    <>
      <header class="stack run-head">
        <a class="back muted" href={linkTo("runs")}>
          <ArrowLeft size={14} aria-hidden="true" /> Runs
        </a>
        <h1>{run.input.slice(0, 300) || "Run"}</h1>
        <p class="actions muted">
          <StatusPill status={run.status} />
          <span>
            {run.user} · <Time at={run.startedAt} /> ·
          </span>
          <a href={linkTo("sessions", run.sessionId, run.owner === me.owner ? undefined : run.owner)}>Open chat</a>
        </p>
      </header>
      <Problem text={run.error?.message} />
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

export function TimelinePage({ runId }: { runId: string }): VNode {
  const { client } = useAgent();
  const loaded = useLoaded(() => client.timeline(runId), [runId]);
  const isLive = ["queued", "running", "waiting"].includes(loaded.value?.status ?? "");
  useEffect(() => {
    const timer = isLive ? setInterval(() => document.hidden || loaded.reload(), POLL_MS) : undefined;
    return () => clearInterval(timer);
  }, [isLive, loaded.reload]);
  return (
    <div class="page">
      <div class="column wide close">
        <WhenLoaded of={loaded}>{(run) => <RunView run={run} />}</WhenLoaded>
      </div>
    </div>
  );
}
