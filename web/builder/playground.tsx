import { figures, type PlaygroundTool, type Trial, type TrialRequest } from "agentfold/client";
import { Download, Play, Wrench } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schema } from "../approvals/schema.ts";
import { SchemaForm } from "../approvals/schema-form.tsx";
import { Button } from "../components/button.tsx";
import { Field } from "../components/field.tsx";
import { Empty, Page, Problem, WhenLoaded } from "../components/page.tsx";
import { saveFile } from "../components/save-file.ts";
import { Fields } from "../components/value.tsx";
import type { PageProps } from "../pages/pages.ts";
import { useAgent } from "../state/agent.ts";
import { useFresh } from "../state/loading.ts";
import { go } from "../state/place.ts";
import { useAction } from "../state/requests.ts";
import { StatusPill } from "./parts.tsx";
import { TrialRun } from "./trial-run.tsx";

const fromBase64 = (data: string): Blob => new Blob([Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0))]);

function Outcome({ trial, onDecide }: { trial: Trial; onDecide(isApproved: boolean): void }): VNode {
  const { status, duration, progress, result, files } = trial;
  if (status === "started") return <TrialRun runId={trial.runId as string} />;
  if (status === "needs-approval") {
    return (
      <>
        <h2>This call needs approval</h2>
        <Fields of={trial.parsedArguments ?? trial.arguments} />
        <div class="actions">
          <Button look="primary" onClick={() => onDecide(true)}>
            Approve and run
          </Button>
          <Button onClick={() => onDecide(false)}>Reject</Button>
        </div>
      </>
    );
  }
  return (
    <>
      <div class="actions">
        <h2 class="spacer">Result</h2>
        <span class="muted">{figures.formatTime(duration)}</span>
        <StatusPill status={status} />
      </div>
      {progress.length > 0 && <p class="muted value">{progress.join("\n")}</p>}
      <Fields of={result ?? null} />
      {files.map(({ name, data }) => (
        <Button key={name} icon={Download} onClick={() => saveFile(name, fromBase64(data))}>
          {name}
        </Button>
      ))}
    </>
  );
}

function Bench({ tool, roles }: { tool: PlaygroundTool; roles?: string[] }): VNode {
  const { client } = useAgent();
  const action = useAction();
  const [last, setLast] = useState<{ request: TrialRequest; trial: Trial }>();
  const stopping = useRef<AbortController>();
  useEffect(() => () => stopping.current?.abort(), []);
  const outcome = useRef<HTMLElement>(null);
  // A long form ends far below the result beside it, and on a phone the result is below the form.
  useEffect(() => {
    if (last || action.problem) outcome.current?.scrollIntoView({ block: "nearest" });
  }, [last, action.problem]);
  const run = (request: TrialRequest): Promise<void> =>
    action.run(async () => {
      setLast(undefined);
      stopping.current = new AbortController();
      setLast({ request, trial: await client.tryTool(tool.name, request, stopping.current) });
    });
  const stop = (): void => stopping.current?.abort(new Error("Stopped. The call may have taken effect."));
  return (
    <div class="bench">
      <section class="panel padded stack" aria-label="Arguments">
        <header>
          <h2>{tool.name}</h2>
          <p class="muted">
            {tool.description} {tool.roles && `Only for ${tool.roles.join(", ")}.`}
          </p>
        </header>
        <SchemaForm
          schema={tool.inputSchema as Schema}
          onSubmit={(args) => run({ agent: tool.agent, arguments: args, roles })}
        >
          <Button type="submit" look="primary" icon={Play} aria-busy={action.isBusy}>
            Run
          </Button>
          {action.isBusy && <Button onClick={stop}>Stop</Button>}
        </SchemaForm>
      </section>
      <section ref={outcome} class="panel padded stack outcome" aria-label="Result" aria-live="polite">
        <Problem text={action.problem} />
        {last ? (
          <Outcome
            trial={last.trial}
            onDecide={(isApproved) =>
              isApproved ? run({ ...last.request, approved: last.trial.arguments }) : setLast(undefined)
            }
          />
        ) : (
          !action.problem && <p class="none">{action.isBusy ? "Running…" : "The result will appear here."}</p>
        )}
      </section>
    </div>
  );
}

function Tools({ tools, segments: [name, agent] }: PageProps & { tools: PlaygroundTool[] }): VNode {
  const [roles, setRoles] = useState("");
  const chosen = name ? tools.find((tool) => tool.name === name && tool.agent === agent) : tools[0];
  if (!tools.length) {
    return (
      <Empty icon={Wrench} title="This agent has no tools">
        <p>
          Mark a function in <code>tools/</code> with <code>@AITool</code>.
        </p>
      </Empty>
    );
  }
  const listed = roles.split(/[\s,]+/).filter(Boolean);
  return (
    <div class="stack roomy">
      <div class="bench">
        <Field label="Tool">
          {(attributes) => (
            <select
              {...attributes}
              value={chosen ? tools.indexOf(chosen) : ""}
              onChange={({ currentTarget }) => {
                const tool = tools[Number(currentTarget.value)];
                go("playground", tool?.name, tool?.agent);
              }}
            >
              {!chosen && <option value="">Choose</option>}
              {tools.map((tool, index) => (
                <option key={index} value={index}>
                  {tool.agent ? `${tool.agent} › ${tool.name}` : tool.name}
                </option>
              ))}
            </select>
          )}
        </Field>
        <Field label="Call with these roles">
          {(attributes) => (
            <input
              {...attributes}
              placeholder="Your own"
              autocomplete="off"
              value={roles}
              onInput={({ currentTarget }) => setRoles(currentTarget.value)}
            />
          )}
        </Field>
      </div>
      {chosen ? (
        <Bench key={JSON.stringify(chosen)} tool={chosen} roles={listed.length ? listed : undefined} />
      ) : (
        <Problem text={`There is no tool named ${name}. It may have been renamed or removed.`} />
      )}
    </div>
  );
}

export function PlaygroundPage({ segments }: PageProps): VNode {
  const { client } = useAgent();
  const loaded = useFresh(() => client.playgroundTools(), []);
  return (
    <Page
      title="Playground"
      lead="Call a tool with no model. It really runs, under its roles, hooks and approval rules."
      isWide
    >
      <WhenLoaded of={loaded}>{(tools) => <Tools tools={tools} segments={segments} />}</WhenLoaded>
    </Page>
  );
}
