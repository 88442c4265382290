import { ApiError, type ApprovalInfo, type Decision, type PendingApproval } from "agentfold/client";
import { Clock, ExternalLink, KeyRound, MessageCircleQuestion, Pencil, Plug, ShieldCheck } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../components/button.tsx";
import { lazy } from "../components/lazy.tsx";
import { OutsideLink } from "../components/link.tsx";
import { Problem, WhenLoaded } from "../components/page.tsx";
import { Fields, isRecord } from "../components/value.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { kept, useKept } from "../state/kept.ts";
import { useAction, useLoaded } from "../state/requests.ts";
import type { Schema } from "./schema.ts";

const SchemaForm = lazy(async () => (await import("./schema-form.tsx")).SchemaForm);

interface ReplyProps {
  approval: PendingApproval;
  decide(decision: Decision): void;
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
  return (
    <form
      class="actions"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(text.trim());
      }}
    >
      <input
        ref={(input) => void (!isRequired && !text && input?.focus())}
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
  const { client } = useAgent();
  return (
    <WhenLoaded of={useLoaded(() => client.approval(approval.id), [approval.id])}>
      {({ inputSchema = {}, arguments: args }) => (
        <SchemaForm
          schema={inputSchema}
          initial={args}
          takesFocus
          keptAs={`edit ${approval.id}`}
          onSubmit={(edited) => decide({ decision: "approve", arguments: edited })}
        >
          <Button type="submit" look="primary">
            Approve with changes
          </Button>
          <Button onClick={onClose}>Cancel</Button>
        </SchemaForm>
      )}
    </WhenLoaded>
  );
}

function Verdict({ approval, decide }: ReplyProps): VNode {
  const [mode, setMode] = useKept<"editing" | "rejecting">(`mode ${approval.id}`);
  function close(): void {
    for (const part of ["edit", "reason"]) kept().set(`${part} ${approval.id}`, undefined);
    setMode(undefined);
  }
  if (mode === "editing") return <Editing approval={approval} decide={decide} onClose={close} />;
  const shown = approval.parsedArguments ?? approval.arguments;
  const hasArguments = isRecord(shown) && Object.keys(shown).length > 0;
  return (
    <>
      {approval.question && (
        <p class="question" dir="auto">
          {approval.question}
        </p>
      )}
      {hasArguments && <Fields of={shown} />}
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
          {/* The second click of a double click would land on the card that takes this one's place. */}
          <Button look="primary" onClick={({ detail }) => detail < 2 && decide({ decision: "approve" })}>
            Approve
          </Button>
          <Button onClick={() => setMode("rejecting")}>Reject</Button>
          {!approval.question && (
            <Button look="quiet" icon={Pencil} onClick={() => setMode("editing")}>
              Edit
            </Button>
          )}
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

function Question({ approval, decide }: ReplyProps): VNode {
  const { question, options } = isRecord(approval.arguments) ? approval.arguments : ({} as Record<string, unknown>);
  const reply = (answer: string): void => decide({ decision: "approve", answer });
  const choices = Array.isArray(options) ? options.map(String) : [];
  return (
    <>
      {typeof question === "string" ? (
        <p class="question" dir="auto">
          {question}
        </p>
      ) : (
        <Fields of={approval.arguments} />
      )}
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
function Form({ approval: { id, question, answerSchema = {} }, decide }: ReplyProps): VNode {
  const { $defs, properties } = answerSchema;
  // A form is made of named fields, so any other answer gets a name.
  const schema = properties
    ? answerSchema
    : { type: "object", properties: { Answer: answerSchema }, required: ["Answer"], $defs };
  return (
    <>
      <p class="question" dir="auto">
        {question}
      </p>
      <SchemaForm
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

function SignIn({ approval: { tool, url = "" }, decide }: ReplyProps): VNode {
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

const ClientTool = ({ approval, decide }: ReplyProps): VNode => (
  <>
    <p>
      The program that started this run has to carry out <code>{approval.tool}</code>.
    </p>
    <div class="actions">
      <Skip decide={decide} />
    </div>
  </>
);

const KINDS = {
  approval: { Icon: ShieldCheck, title: "Approval needed", Reply: Verdict },
  form: { Icon: MessageCircleQuestion, title: "A question for you", Reply: Form },
  question: { Icon: MessageCircleQuestion, title: "A question for you", Reply: Question },
  "sign-in": { Icon: KeyRound, title: "Sign-in needed", Reply: SignIn },
  "client-tool": { Icon: Plug, title: "Waiting for another program", Reply: ClientTool },
};

/** Anything that a run waits for. `children` go below the title. */
export function ApprovalCard({
  approval,
  children,
}: {
  approval: PendingApproval | ApprovalInfo;
  children?: ComponentChildren;
}): VNode | null {
  const { client } = useAgent();
  const action = useAction();
  const [isSettled, setSettled] = useState(false);
  // The inbox lists only what the user may decide. In a transcript, the server has to be asked.
  const { error } = useLoaded(async () => "requester" in approval || client.approval(approval.id), [approval.id]);
  const refusal = error instanceof ApiError ? error.status : 0;
  const decide = (decision: Decision): void =>
    void action.run(async () => {
      await client.decide(approval.id, decision).finally(announceChange);
      setSettled(true);
    });
  if (isSettled || refusal === 409) return null;

  const { Icon, title, Reply } = KINDS[approval.answerSchema ? "form" : (approval.kind ?? "approval")];
  const isForOthers = refusal === 403 || refusal === 404;
  return (
    <section class="approval stack" aria-label={`${title}: ${approval.tool}`} aria-busy={action.isBusy}>
      <header>
        <span class="badge">
          {isForOthers ? <Clock size={16} aria-hidden="true" /> : <Icon size={16} aria-hidden="true" />}
        </span>
        <div>
          <h2>
            {isForOthers ? "Waiting for someone else" : title}
            {!approval.kind && <code>{approval.tool}</code>}
          </h2>
          {approval.agent && <p class="muted">From the subagent {approval.agent}</p>}
          {children}
        </div>
      </header>
      {isForOthers ? (
        <p class="muted">The chat goes on by itself once they have replied.</p>
      ) : (
        <Reply approval={approval} decide={decide} />
      )}
      <Problem text={action.problem} />
    </section>
  );
}
