import type { EvalCase, Timeline } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { Field } from "../components/field.tsx";
import { Problem } from "../components/page.tsx";
import { saveFile } from "../components/save-file.ts";
import { useAgent } from "../state/agent.ts";
import { useAction } from "../state/requests.ts";

/** What went wrong must not be what the case expects, so the wish replaces all that the last turn expected. */
function expecting(evalCase: EvalCase, judge: string): EvalCase {
  const { turns } = evalCase;
  if (!turns) return { ...evalCase, expect: { judge } };
  return { ...evalCase, turns: turns.with(-1, { ...turns.at(-1), expect: { judge } }) };
}

export function SaveAsEval({ run }: { run: Timeline }): VNode {
  const { client } = useAgent();
  const action = useAction();
  // Loaded first, so that nobody fills the form in for a run that gives no case.
  const [stored, setStored] = useState<EvalCase>();
  const wentWrong = run.feedback?.rating === "down";
  async function save(made: EvalCase, fields: FormData): Promise<void> {
    const [name, wish] = [`${fields.get("name")}`.trim(), `${fields.get("wish")}`.trim()];
    const { stringify } = await import("yaml");
    const evalCase = { ...(wish ? expecting(made, wish) : made), name };
    const file =
      name
        .toLowerCase()
        .match(/[\p{L}\p{N}]+/gu)
        ?.join("-")
        .slice(0, 60) ?? "case";
    saveFile(`${file}.yaml`, stringify({ cases: [evalCase] }, { lineWidth: 120 }));
  }
  return (
    <>
      <Button aria-busy={action.isBusy} onClick={() => action.run(() => client.evalCase(run.runId).then(setStored))}>
        Save as eval case
      </Button>
      <Problem text={action.problem} />
      {stored && (
        <Ask
          title="Save as an eval case"
          verb="Download"
          onConfirm={(fields) => save(stored, fields)}
          onClose={() => setStored(undefined)}
        >
          <Field label="Name">
            {(attributes) => (
              <input {...attributes} name="name" required pattern=".*\S.*" defaultValue={run.input.slice(0, 60)} />
            )}
          </Field>
          <Field
            label="What must be true of the answer?"
            hint={`A model will judge this.${wentWrong ? "" : " Leave it empty to expect what happened in this run."}`}
          >
            {(attributes) => <textarea {...attributes} class="comment" name="wish" required={wentWrong} />}
          </Field>
          <p class="muted">
            Put the file in <code>evals/</code>. It holds what was said up to here and what the tools returned, so read
            it before you commit it. What was said with staff is left out.
          </p>
        </Ask>
      )}
    </>
  );
}
