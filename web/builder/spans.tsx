// The rows of a timeline.
import { figures, type Span, type Timeline } from "agentfold/client";
import {
  Bot,
  CircleDot,
  Clock,
  Layers,
  type LucideIcon,
  MessageSquare,
  Shrink,
  Sparkles,
  Workflow,
  Wrench,
  Zap,
} from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { CallValues, gistOf, runsCode } from "../components/call-values.tsx";
import { Fold } from "../components/fold.tsx";
import { Fields } from "../components/value.tsx";
import { StatusPill } from "./parts.tsx";
import { SentRequestView } from "./sent-request.tsx";

const { formatCost, formatCount, formatTime } = figures;
/** So many steps in a row that went the same way are one row, until it is opened. */
const LONG_STRETCH = 20;
const ROWS_AT_ONCE = 100;

const KINDS: Record<Span["kind"], [LucideIcon, (name: string) => string]> = {
  model: [Sparkles, (name) => name],
  compaction: [Shrink, (name) => `Summary by ${name}`],
  answer: [Zap, (name) => `Answer by ${name}`],
  tool: [Wrench, (name) => name],
  subagent: [Bot, (name) => name.replace(/^delegate_to_/, "")],
  workflow: [Workflow, (name) => name],
  step: [CircleDot, (name) => name],
  wait: [Clock, (name) => (name === "time" ? "Pause" : `Wait for ${name}`)],
  steering: [MessageSquare, () => "Message from the user"],
};

function Track({ start, duration, run }: Pick<Span, "start" | "duration"> & { run: Timeline }): VNode {
  const share = (time: number): string => `${(100 * time) / Math.max(run.duration, 1)}%`;
  return (
    <span class="track" aria-hidden="true">
      <span style={{ "--start": share(start), "--length": share(duration) }} />
    </span>
  );
}

function SpanRow({ span, run, depth }: { span: Span; run: Timeline; depth: number }): VNode {
  const { kind, name, start, duration, status, inputTokens, outputTokens, details, children } = span;
  const [Icon, titleOf] = KINDS[kind];
  const { arguments: args, result, ...others } = details;
  const call = details.tool && `${details.tool} ${gistOf(args)}`;
  const about = kind === "wait" && (details.signal ?? details.question ?? call);
  const isCode = args !== undefined && runsCode(name);
  const hasSpent = inputTokens + outputTokens + span.unpriced > 0;
  const summary = (
    <>
      <span class="what" style={{ "--depth": depth }}>
        <Icon size={15} aria-hidden="true" />
        <span class="name">
          {titleOf(name)}
          {about ? `: ${about}` : ""}
        </span>
        {status !== "ok" && <StatusPill status={span.isRefused ? "refused" : status} />}
      </span>
      <Track start={start} duration={duration} run={run} />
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
                ...(isCode ? others : details),
              }}
            />
            {isCode && <CallValues tool={name} args={args} result={result} />}
            {span.hasRequest && <SentRequestView runId={run.runId} span={span.id} />}
          </>
        )}
      </Fold>
      {children.length > 0 && <Spans of={children} run={run} depth={depth + 1} folds={kind === "workflow"} />}
    </li>
  );
}

interface ListProps {
  of: Span[];
  run: Timeline;
  depth: number;
}

function Paged<Item>({ items, draw }: { items: Item[]; draw(item: Item): VNode }): VNode {
  const [shown, setShown] = useState(ROWS_AT_ONCE);
  return (
    <ul>
      {items.slice(0, shown).map(draw)}
      {items.length > shown && (
        <li class="more-spans">
          <Button look="quiet" onClick={() => setShown(shown + ROWS_AT_ONCE)}>
            Show more ({formatCount(items.length - shown)} left)
          </Button>
        </li>
      )}
    </ul>
  );
}

function Stretch({ of, run, depth }: ListProps): VNode {
  const { start, status } = of[0] as Span;
  const duration = of.reduce((end, span) => Math.max(end, span.start + span.duration), start) - start;
  const summary = (
    <>
      <span class="what" style={{ "--depth": depth }}>
        <Layers size={15} aria-hidden="true" />
        <span class="name">{of.length.toLocaleString("en")} steps</span>
        {status !== "ok" && <StatusPill status={status} />}
      </span>
      <Track start={start} duration={duration} run={run} />
      <span class="amount took">{formatTime(duration)}</span>
      <span class="amount tokens" />
      <span class="amount cost" />
    </>
  );
  return (
    <li>
      <Fold class="span stretch of-step" summary={summary}>
        {() => <Paged items={of} draw={(span) => <SpanRow key={span.id} span={span} run={run} depth={depth + 1} />} />}
      </Fold>
    </li>
  );
}

/** Only a workflow's steps are folded. What went wrong or still waits then stands out between them. */
export function Spans({ of, run, depth, folds }: ListProps & { folds?: boolean }): VNode {
  const stretches: Span[][] = [];
  for (const span of of) {
    const last = stretches.at(-1);
    if (folds && last?.[0]?.status === span.status) last.push(span);
    else stretches.push([span]);
  }
  const rows = stretches.flatMap((spans): (Span | Span[])[] => (spans.length < LONG_STRETCH ? spans : [spans]));
  const draw = (row: Span | Span[]): VNode =>
    Array.isArray(row) ? (
      <Stretch key={row[0]?.id} of={row} run={run} depth={depth} />
    ) : (
      <SpanRow key={row.id} span={row} run={run} depth={depth} />
    );
  return <Paged items={rows} draw={draw} />;
}
