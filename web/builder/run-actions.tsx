import type { Span, Timeline } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Problem } from "../components/page.tsx";
import { useAgent } from "../state/agent.ts";
import { hasCode, useAction } from "../state/requests.ts";
import { SaveAsEval } from "./save-as-eval.tsx";

interface Props {
  run: Timeline;
  onChange(): void;
}

const hasOpenWorkflow = (spans: Span[]): boolean =>
  spans.some(
    ({ kind, status, children }) => status === "pending" && (kind === "workflow" || hasOpenWorkflow(children)),
  );

function Cancel({ run: { runId, spans }, onChange }: Props): VNode {
  const { client } = useAgent();
  const [isAsking, setAsking] = useState(false);
  return (
    <div class="actions">
      <Button onClick={() => setAsking(true)}>Stop the run</Button>
      {isAsking && (
        <Ask
          title="Stop this run?"
          verb="Stop"
          isDestructive
          onConfirm={(fields) => client.cancel(runId, { force: fields.has("force") }).then(onChange)}
          onClose={() => setAsking(false)}
        >
          <p class="muted">It cannot be taken up again.</p>
          {hasOpenWorkflow(spans) && (
            <label class="tick">
              <input type="checkbox" name="force" /> End it at once, without the steps with which its workflow tidies up
            </label>
          )}
        </Ask>
      )}
    </div>
  );
}

function Retry({ run: { runId }, onChange }: Props): VNode {
  const { client } = useAgent();
  const action = useAction();
  /** Why the server wants force, once it has said so. */
  const [doubt, setDoubt] = useState<string>();
  const retry = (force: boolean): Promise<void> => client.retry(runId, { background: true, force }).then(onChange);
  const askForForce = (error: unknown): void => {
    if (!hasCode(error, "needs-force")) throw error;
    setDoubt(error.message);
  };
  return (
    <div class="stack">
      <Problem text={action.problem} />
      <div class="actions">
        <Button aria-busy={action.isBusy} onClick={() => action.run(() => retry(false).catch(askForForce))}>
          Retry
        </Button>
      </div>
      {doubt && (
        <Ask
          title="Run this step again?"
          verb="Retry with force"
          isDestructive
          onConfirm={() => retry(true)}
          onClose={() => setDoubt(undefined)}
        >
          <p class="muted">{doubt}</p>
        </Ask>
      )}
    </div>
  );
}

export function RunActions(props: Props): VNode {
  const { status, spans } = props.run;
  const isOver = status === "completed" || status === "cancelled";
  return (
    <div class="actions">
      {!isOver && (status === "failed" ? <Retry {...props} /> : <Cancel {...props} />)}
      {spans.some(({ kind }) => kind === "model") && <SaveAsEval run={props.run} />}
    </div>
  );
}
