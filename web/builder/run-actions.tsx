import { ApiError, type Timeline } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Problem } from "../components/page.tsx";
import { useAgent } from "../state/agent.ts";
import { useAction } from "../state/requests.ts";

/** Cancels or retries a run. Force is offered only once the plain way has not been enough. */
export function RunActions({ run: { runId, status }, onChange }: { run: Timeline; onChange(): void }): VNode | null {
  const { client } = useAgent();
  const action = useAction();
  const [forceFor, setForceFor] = useState<"cancel" | "retry">();
  if (status === "completed" || status === "cancelled") return null;
  const verb = status === "failed" ? "retry" : "cancel";
  const force = forceFor === verb;
  async function retry(): Promise<void> {
    setForceFor(undefined);
    await client.retry(runId, { background: true, force }).catch((error: unknown) => {
      if (error instanceof ApiError && error.message.endsWith("with force.")) setForceFor("retry");
      throw error;
    });
  }
  const cancel = (): Promise<void> => client.cancel(runId, { force }).then(() => setForceFor("cancel"));
  const labels = force
    ? { retry: "Retry with force", cancel: "End it without tidying up" }
    : { retry: "Retry", cancel: "Cancel the run" };
  return (
    <div class="stack">
      <Problem text={action.problem} />
      <div class="actions">
        <Button
          look={force ? "danger" : undefined}
          aria-busy={action.isBusy}
          onClick={({ detail }) =>
            detail < 2 && action.run(() => (verb === "retry" ? retry() : cancel()).finally(onChange))
          }
        >
          {labels[verb]}
        </Button>
      </div>
    </div>
  );
}
