import type { Firing, RoutineInfo, ScheduleInfo } from "agentfold/client";
import { Pause, Play, Trash2 } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Button, IconButton } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Fold } from "../components/fold.tsx";
import { Page, WhenLoaded } from "../components/page.tsx";
import { Time } from "../components/time.tsx";
import { attempt } from "../components/toasts.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { useFresh, usePages } from "../state/loading.ts";
import { linkToChat, userIdOf } from "../state/owner.ts";

const DAY = { weekday: "short", day: "numeric", month: "short" } as const;
const HOUR = { hour: "numeric", minute: "2-digit", timeZoneName: "short" } as const;

function Clock({ at }: { at: string }): VNode {
  const date = new Date(at);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return <time dateTime={at}>{date.toLocaleString(undefined, { ...DAY, ...HOUR, year })}</time>;
}

const Status = ({ of: { status } }: { of: Firing }): VNode => (
  <span class={status === "failed" || status === "missed" ? "bad" : undefined}>{status}</span>
);

function History({ load }: { load(): Promise<Firing[]> }): VNode {
  const { me } = useAgent();
  return (
    <WhenLoaded of={useFresh(load, [])}>
      {(firings) => (
        <ol class="firings">
          {firings.map((firing) => {
            const { id, dueAt, isManual, reason, run } = firing;
            return (
              <li key={id}>
                <Clock at={dueAt} />
                <span>
                  <Status of={firing} />
                  {isManual && " (manual)"}
                  {reason && <span class="muted"> {reason}</span>}
                </span>
                {run && <a href={linkToChat(run, me)}>Open chat</a>}
              </li>
            );
          })}
        </ol>
      )}
    </WhenLoaded>
  );
}

interface RowProps {
  title: string;
  of: ScheduleInfo | RoutineInfo;
  history(): Promise<Firing[]>;
  actions: ComponentChildren;
  children: ComponentChildren;
}

function Row({ title, of: { cron, timezone, last }, history, actions, children }: RowProps): VNode {
  return (
    <li class="timer">
      <div>
        <h3 dir="auto">{title}</h3>
        <p class="muted">
          {cron ? <code>{cron}</code> : "Once"} {cron && `· ${timezone}`}
        </p>
      </div>
      {actions}
      <div class="whole">
        {children}
        {last && (
          <Fold
            class="history"
            summary={
              <span>
                History: <Status of={last} /> <Time at={last.dueAt} />
              </span>
            }
          >
            {() => <History load={history} />}
          </Fold>
        )}
      </div>
    </li>
  );
}

function Schedule({ schedule }: { schedule: ScheduleInfo }): VNode {
  const { client } = useAgent();
  const { name, next, tool } = schedule;
  const [isAsking, setAsking] = useState(false);
  return (
    <Row
      title={name}
      of={schedule}
      history={() => client.scheduleHistory(name)}
      actions={
        <Button aria-label={`Run now: ${name}`} onClick={() => setAsking(true)}>
          Run now
        </Button>
      }
    >
      {tool && (
        <p class="value">
          Calls <code>{tool}</code> {schedule.arguments && <code>{JSON.stringify(schedule.arguments)}</code>}
        </p>
      )}
      <p class="times">
        Next
        {next.map((at) => (
          <Clock key={at} at={at} />
        ))}
      </p>
      {isAsking && (
        <Ask
          title={`Run ${name} now?`}
          verb="Run"
          onConfirm={() => client.runSchedule(name).then(announceChange)}
          onClose={() => setAsking(false)}
        >
          <p class="muted">It does its real work, and its timetable stays as it is.</p>
        </Ask>
      )}
    </Row>
  );
}

function Routine({ routine }: { routine: RoutineInfo }): VNode {
  const { client, me } = useAgent();
  const { id, title, owner, prompt, status, reason, next } = routine;
  const [isDoomed, setDoomed] = useState(false);
  const isActive = status === "active";
  const actions = (
    <>
      {status !== "done" && (
        <IconButton
          icon={isActive ? Pause : Play}
          label={`${isActive ? "Pause" : "Resume"} ${title}`}
          onClick={attempt(() => client.pauseRoutine(id, isActive).then(announceChange))}
        />
      )}
      <IconButton icon={Trash2} label={`Delete ${title}`} onClick={() => setDoomed(true)} />
    </>
  );
  return (
    <Row title={title} of={routine} history={() => client.routineHistory(id)} actions={actions}>
      <p class="value" dir="auto">
        {prompt}
      </p>
      {owner !== me.owner && <p class="muted">For {userIdOf(owner)}</p>}
      {next && (
        <p class="times">
          Next <Clock at={next} />
        </p>
      )}
      {reason && <p class="paused">Paused. {reason}</p>}
      {isDoomed && (
        <Ask
          title={`Delete ${title}?`}
          verb="Delete"
          isDestructive
          onConfirm={() => client.deleteRoutine(id).then(announceChange)}
          onClose={() => setDoomed(false)}
        >
          <p class="muted">It will not run again. The chats with its answers stay.</p>
        </Ask>
      )}
    </Row>
  );
}

function Routines(): VNode {
  const { client } = useAgent();
  const loaded = usePages((cursor) => client.routines({ limit: 25, cursor }));
  return (
    <section class="stack">
      <h2>Routines</h2>
      <WhenLoaded of={loaded}>
        {({ pages, showMore }) => (
          <>
            <ul class="rows">
              {pages.flatMap(({ routines }) => routines.map((each) => <Routine key={each.id} routine={each} />))}
              {!pages[0]?.routines.length && (
                <li class="none">Ask in a chat, such as “Every Monday at nine, sum up last week.”</li>
              )}
            </ul>
            {showMore && <Button onClick={showMore}>Show more</Button>}
          </>
        )}
      </WhenLoaded>
    </section>
  );
}

export function SchedulesPage(): VNode {
  const { client, me } = useAgent();
  const schedules = useFresh(() => client.schedules(), []);
  return (
    <Page title="Schedules" lead="What the agent does by itself, and when.">
      <WhenLoaded of={schedules}>
        {(all) =>
          all.length > 0 && (
            <section class="stack">
              <h2>From the project</h2>
              <ul class="rows">
                {all.map((each) => (
                  <Schedule key={each.name} schedule={each} />
                ))}
              </ul>
            </section>
          )
        }
      </WhenLoaded>
      {me.timers?.routines && <Routines />}
    </Page>
  );
}
