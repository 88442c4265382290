import type { ApprovalInfo, DecidedMany, JointDecision, PendingApproval } from "agentfold/client";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { CallArguments } from "../components/call-values.tsx";
import { Dialog } from "../components/dialog.tsx";
import { Problem } from "../components/page.tsx";
import { Fields, withMarksSpelled } from "../components/value.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { useLoaded } from "../state/loading.ts";
import { useAction } from "../state/requests.ts";
import { stopStrayClick } from "./aim.ts";
import { meaningOf } from "./schema.ts";

type Call = PendingApproval & Partial<ApprovalInfo>;

interface Props {
  /** As they were when the dialog opened. One that comes later is not among them. */
  of: Call[];
  onDecided(ids: string[], decision: JointDecision["decision"]): void;
  onClose(): void;
}

const counted = ({ length }: unknown[]): string => length.toLocaleString("en");
const valuesOf = (call: Call): Record<string, unknown> => Object(call.parsedArguments ?? call.arguments);

function Row({ call }: { call: Call }): VNode {
  const from = [call.requester?.name ?? call.requester?.id, call.agent && `subagent ${call.agent}`].filter(Boolean);
  return (
    <div class="call">
      <CallArguments tool={call.tool} of={valuesOf(call)} />
      {from.length > 0 && <p class="label">From {from.join(", ")}</p>}
    </div>
  );
}

/** Says once what the tool does and what its arguments mean. */
function Legend({ of }: { of: Call[] }): VNode {
  const { client } = useAgent();
  const { id, question } = of[0] as Call;
  const { description, inputSchema } = useLoaded(() => client.approval(id), [id]).value ?? {};
  const given = Object.entries(Object.assign({}, ...of.map(valuesOf)));
  const meanings = given.map(([name, value]) => [name, meaningOf(name, value, inputSchema)]).filter(([, text]) => text);
  return (
    <>
      <p class="purpose">{question ? withMarksSpelled(question) : description}</p>
      {meanings.length > 0 && <Fields of={Object.fromEntries(meanings)} />}
    </>
  );
}

/** Lists every call. The buttons come after the last one, so they are reached only past all of them. */
export function DecideMany({ of, onDecided, onClose }: Props): VNode {
  const { client } = useAgent();
  const action = useAction();
  const [leftOut, setLeftOut] = useState(new Set<string>());
  const [reason, setReason] = useState("");
  const [reply, setReply] = useState<DecidedMany>();
  // Preact skips a node that it is given again, so a tick does not draw a thousand rows anew.
  const [rows] = useState(() => new Map(of.map((call) => [call.id, <Row key={call.id} call={call} />])));
  const chosen = of.map(({ id }) => id).filter((id) => !leftOut.has(id));
  const title = `${counted(of)} calls of ${of[0]?.tool}`;

  function toggle(id: string): void {
    const changed = new Set(leftOut);
    if (!changed.delete(id)) changed.add(id);
    setLeftOut(changed);
  }
  const decide = (given: JointDecision): Promise<void> =>
    action.run(async () => {
      const outcome = await client.decideMany(chosen, given).finally(announceChange);
      onDecided(
        outcome.decided.map(({ id }) => id),
        given.decision,
      );
      if (outcome.refused.length) setReply(outcome);
      else onClose();
    });

  return (
    <Dialog key={!!reply} label={title} class="dialog many" onClose={onClose}>
      <div class="stack" onClickCapture={stopStrayClick}>
        <h2>{title}</h2>
        {reply ? (
          <>
            <Problem
              text={`Your decision applied to ${counted(reply.decided)}. It had no effect on the ${counted(reply.refused)} below.`}
            />
            <ul class="calls">
              {reply.refused.map(({ id, message }) => (
                <li key={id}>
                  <div class="call">
                    <Row call={of.find((call) => call.id === id) as Call} />
                    <p class="bad">{message}</p>
                  </div>
                </li>
              ))}
            </ul>
            <div class="actions end">
              <Button onClick={onClose}>Close</Button>
            </div>
          </>
        ) : (
          <>
            <Legend of={of} />
            <ul class="calls">
              {of.map(({ id }, index) => (
                <li key={id}>
                  <input
                    type="checkbox"
                    aria-label={`Include call ${index + 1}`}
                    checked={!leftOut.has(id)}
                    onChange={() => toggle(id)}
                  />
                  {rows.get(id)}
                </li>
              ))}
            </ul>
            <input
              aria-label="Reason, if you reject them"
              placeholder="Reason, if you reject them"
              value={reason}
              onInput={({ currentTarget }) => setReason(currentTarget.value)}
            />
            <Problem text={action.problem} />
            <div class="actions end">
              <Button onClick={onClose}>Cancel</Button>
              <Button
                disabled={!chosen.length}
                onClick={() => decide({ decision: "reject", reason: reason.trim() || undefined })}
              >
                Reject {counted(chosen)}
              </Button>
              <Button
                look="primary"
                disabled={!chosen.length}
                aria-busy={action.isBusy}
                onClick={() => decide({ decision: "approve" })}
              >
                Approve {counted(chosen)}
              </Button>
            </div>
          </>
        )}
      </div>
    </Dialog>
  );
}
