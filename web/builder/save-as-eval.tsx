import type { EvalCase, Timeline } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { Ask } from "../components/dialog.tsx";
import { saveFile } from "../components/save-file.ts";
import { useAgent } from "../state/agent.ts";

/** What went wrong must not be what the case expects, so the wish replaces all that the last turn expected. */
function expecting(evalCase: EvalCase, judge: string): EvalCase {
  const { turns } = evalCase;
  if (!turns) return { ...evalCase, expect: { judge } };
  return { ...evalCase, turns: turns.with(-1, { ...turns.at(-1), expect: { judge } }) };
}

export function SaveAsEval({ run }: { run: Timeline }): VNode {
  const { client } = useAgent();
  const [isAsking, setAsking] = useState(false);
  const wentWrong = run.feedback?.rating === "down";
  async function save(fields: FormData): Promise<void> {
    const [name, wish] = [`${fields.get("name")}`.trim(), `${fields.get("wish")}`.trim()];
    const [stored, { stringify }] = await Promise.all([client.evalCase(run.runId), import("yaml")]);
    const evalCase = { ...(wish ? expecting(stored, wish) : stored), name };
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
      <Button onClick={() => setAsking(true)}>Save as eval case</Button>
      {isAsking && (
        <Ask title="Save as an eval case" verb="Download" onConfirm={save} onClose={() => setAsking(false)}>
          <div class="field">
            <label for="case-name">Name</label>
            <input id="case-name" name="name" required pattern=".*\S.*" defaultValue={run.input.slice(0, 60)} />
          </div>
          <div class="field">
            <label for="case-wish">What must be true of the answer?</label>
            <textarea id="case-wish" class="comment" name="wish" required={wentWrong} />
            <p class="muted">
              A model will judge this. {!wentWrong && "Leave it empty to expect what happened in this run."}
            </p>
          </div>
          <p class="muted">
            Put the file in <code>evals/</code>. It holds what was said up to here and what the tools returned, so read
            it before you commit it.
          </p>
        </Ask>
      )}
    </>
  );
}
