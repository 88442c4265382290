// The controls for each kind of thing that a run waits for.
import type { ApprovalDetails, Decision, PendingApproval } from "agentfold/client";
import { ExternalLink, Pencil } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { lazy } from "../components/lazy.tsx";
import { OutsideLink } from "../components/link.tsx";
import { isRecord } from "../components/value.tsx";
import { kept, useKept } from "../state/kept.ts";
import { Asked } from "./asked.tsx";
import type { Schema } from "./schema.ts";

const SchemaForm = lazy(async () => (await import("./schema-form.tsx")).SchemaForm);

export interface ReplyProps {
  /** With its details, unless they could not be loaded. */
  approval: PendingApproval & Partial<ApprovalDetails>;
  /** Further buttons. */
  children?: ComponentChildren;
  decide(decision: Decision): void;
}

/** Removes all that was typed into a card, which is kept until then in case the page is reloaded. */
export function forgetReply(approvalId: string): void {
  for (const part of ["mode", "edit", "reason", "answer"]) kept().set(`${part} ${approvalId}`, undefined);
}

/** A form of one line. */
function Line({
  label,
  isRequired,
  keptAs,
  onSubmit,
  children,
}: {
  label: string;
  isRequired?: boolean;
  keptAs?: string;
  onSubmit(text: string): void;
  children: ComponentChildren;
}): VNode {
  const [text = "", setText] = useKept<string>(keptAs);
  const input = useRef<HTMLInputElement>(null);
  // Only once, or each poll would scroll the inbox back to it.
  useLayoutEffect(() => void (!isRequired && !text && input.current?.focus()), []);
  return (
    <form
      class="actions"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(text.trim());
      }}
    >
      <input
        ref={input}
        aria-label={label}
        placeholder={label}
        required={isRequired}
        pattern={isRequired ? ".*\\S.*" : undefined}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      {children}
    </form>
  );
}

function Editing({ approval, decide, onClose }: ReplyProps & { onClose(): void }): VNode {
  return (
    <SchemaForm
      schema={approval.inputSchema ?? {}}
      initial={approval.arguments}
      takesFocus
      isDecision
      keptAs={`edit ${approval.id}`}
      onSubmit={(edited) => decide({ decision: "approve", arguments: edited })}
    >
      <Button type="submit" look="primary">
        Approve with changes
      </Button>
      <Button onClick={onClose}>Cancel</Button>
    </SchemaForm>
  );
}

export function Verdict({ approval, decide, children }: ReplyProps): VNode {
  const [mode, setMode] = useKept<"editing" | "rejecting">(`mode ${approval.id}`);
  function close(): void {
    forgetReply(approval.id);
    setMode(undefined);
  }
  if (mode === "editing") return <Editing approval={approval} decide={decide} onClose={close} />;
  return (
    <>
      <Asked approval={approval} />
      {mode ? (
        <Line
          label="Reason (optional)"
          keptAs={`reason ${approval.id}`}
          onSubmit={(reason) => decide({ decision: "reject", reason: reason || undefined })}
        >
          <Button type="submit" look="danger">
            Reject
          </Button>
          <Button onClick={close}>Cancel</Button>
        </Line>
      ) : (
        <div class="actions">
          <Button look="primary" onClick={() => decide({ decision: "approve" })}>
            Approve
          </Button>
          <Button onClick={() => setMode("rejecting")}>Reject</Button>
          {!approval.question && (
            <Button look="quiet" icon={Pencil} onClick={() => setMode("editing")}>
              Edit
            </Button>
          )}
          {children}
        </div>
      )}
    </>
  );
}

const Skip = ({ decide }: Pick<ReplyProps, "decide">): VNode => (
  <Button look="quiet" onClick={() => decide({ decision: "reject" })}>
    Skip
  </Button>
);

export function Question({ approval, decide }: ReplyProps): VNode {
  const { options } = isRecord(approval.arguments) ? approval.arguments : ({} as Record<string, unknown>);
  const reply = (answer: string): void => decide({ decision: "approve", answer });
  const choices = Array.isArray(options) ? options.map(String) : [];
  return (
    <>
      <Asked approval={approval} />
      {choices.length > 0 && (
        <div class="actions">
          {choices.map((choice) => (
            <Button key={choice} onClick={() => reply(choice)}>
              {choice}
            </Button>
          ))}
        </div>
      )}
      <Line
        label={choices.length ? "Another answer" : "Your answer"}
        isRequired
        keptAs={`answer ${approval.id}`}
        onSubmit={reply}
      >
        <Button type="submit" look="primary">
          Answer
        </Button>
        <Skip decide={decide} />
      </Line>
    </>
  );
}

/** A workflow's question, whose answer has a type. */
export function Form({ approval, decide }: ReplyProps): VNode {
  const { id, answerSchema = {} } = approval;
  const { $defs, properties } = answerSchema;
  // A form is made of named fields, so any other answer gets a name.
  const schema = properties
    ? answerSchema
    : { type: "object", properties: { Answer: answerSchema }, required: ["Answer"], $defs };
  return (
    <>
      <Asked approval={approval} />
      <SchemaForm
        isDecision
        schema={schema as Schema}
        keptAs={`answer ${id}`}
        onSubmit={(value) => decide({ decision: "approve", answer: properties ? value : value.Answer })}
      >
        <Button type="submit" look="primary">
          Answer
        </Button>
        <Skip decide={decide} />
      </SchemaForm>
    </>
  );
}

export function SignIn({ approval: { tool, url = "" }, decide }: ReplyProps): VNode {
  const host = /^https?:/i.test(url) && URL.parse(url)?.host;
  return (
    <>
      <p>
        <code>{tool}</code> needs access to an account of yours.{host && ` The link opens ${host}.`}
      </p>
      <div class="actions">
        {host && (
          <OutsideLink href={url} class="button primary">
            Sign in <ExternalLink size={14} aria-hidden="true" />
          </OutsideLink>
        )}
        <Button onClick={() => decide({ decision: "approve" })}>I have signed in</Button>
        <Skip decide={decide} />
      </div>
      <Line
        label="Code, if you are shown one"
        isRequired
        onSubmit={(answer) => decide({ decision: "approve", answer })}
      >
        <Button type="submit">Confirm</Button>
      </Line>
    </>
  );
}

export const ClientTool = ({ approval, decide }: ReplyProps): VNode => (
  <>
    <p>
      The program that started this run has to carry out <code>{approval.tool}</code>.
    </p>
    <div class="actions">
      <Skip decide={decide} />
    </div>
  </>
);
