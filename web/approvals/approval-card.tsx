import type { ApiError, ApprovalDetails, Decision, PendingApproval } from "agentfold/client";
import { CircleAlert, Clock, KeyRound, MessageCircleQuestion, Plug, ShieldCheck } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Loading, Problem } from "../components/page.tsx";
import { tell } from "../components/toasts.tsx";
import { Value } from "../components/value.tsx";
import { useAgent } from "../state/agent.ts";
import { announceChange } from "../state/changes.ts";
import { useLoaded } from "../state/loading.ts";
import { hasCode, statusOf, useAction } from "../state/requests.ts";
import { followCards, stopStrayClick } from "./aim.ts";
import { Asked } from "./asked.tsx";
import { ClientTool, Form, forgetReply, Question, SignIn, Verdict } from "./replies.tsx";

const KINDS = {
  approval: { Icon: ShieldCheck, title: "Approval needed", Reply: Verdict },
  form: { Icon: MessageCircleQuestion, title: "A question for", Reply: Form },
  question: { Icon: MessageCircleQuestion, title: "A question for", Reply: Question },
  "sign-in": { Icon: KeyRound, title: "Sign-in needed", Reply: SignIn },
  "client-tool": { Icon: Plug, title: "Waiting for another program", Reply: ClientTool },
};

const SLID = "Another request has moved under the pointer, so nothing was decided. Read it, then click again.";

interface OutcomeProps extends Pick<CardProps, "approval" | "decided"> {
  /** As they were sent from this card. */
  edited: Decision["arguments"];
  wasTooLate: boolean;
}

/** What became of a request. The server says it when it refuses the details. */
function Outcome({ approval, decided, edited, wasTooLate }: OutcomeProps): VNode {
  const { client } = useAgent();
  const { id, kind } = approval;
  // Even after an edit of this page's, since the server fills in the defaults.
  const { error } = useLoaded(async () => (decided && !edited ? undefined : client.approval(id)), [id]);
  const told = statusOf(error) === 409 ? (error as ApiError) : undefined;
  const [yes, no] = kind ? ["answered", "skipped"] : [edited ? "edited and approved" : "approved", "rejected"];
  return (
    <>
      <Asked approval={approval} edited={told?.details?.editedArguments ?? edited} />
      {decided ? (
        <p class="verdict" role="status">
          You {decided === "approve" ? yes : no} this.
        </p>
      ) : (
        <p class={wasTooLate ? "verdict bad" : "verdict"} role={wasTooLate ? "alert" : "status"}>
          <CircleAlert size={16} aria-hidden="true" /> {told?.message ?? "This is no longer waiting."}{" "}
          {wasTooLate && "Your reply had no effect."}
        </p>
      )}
    </>
  );
}

interface CardProps {
  approval: PendingApproval & Partial<ApprovalDetails>;
  /** Whether the server no longer lists it. */
  isGone: boolean;
  /** What was decided from this page. */
  decided?: Decision["decision"];
  /** Whether it stays once it is settled. Otherwise it does so only for someone who was about to reply. */
  keepsPlace?: boolean;
  /** Goes below the title. */
  facts?: ComponentChildren;
  /** Further buttons for an approval. */
  children?: ComponentChildren;
  /** How many requests it stands for, once it is known that someone else has to decide them. */
  forOthers?: number;
  onDecided(decision: Decision["decision"]): void;
  /** The server has said that someone else has to decide. */
  onForOthers?(): void;
}

/** Anything that a run waits for. */
export function ApprovalCard({
  isGone,
  decided,
  keepsPlace,
  facts,
  children,
  forOthers = 0,
  onDecided,
  onForOthers,
  ...given
}: CardProps): VNode | null {
  const { client, me } = useAgent();
  const { id } = given.approval;
  const action = useAction();
  const element = useRef<HTMLElement>(null);
  const [wasTooLate, setTooLate] = useState(false);
  const [edited, setEdited] = useState<Decision["arguments"]>();
  const details = useLoaded(() => client.approval(id), [id]);
  const approval = details.value ?? given.approval;
  const refusal = statusOf(details.error);
  const isForOthers = forOthers > 0 || refusal === 403 || refusal === 404;
  useEffect(() => void (refusal === 403 && onForOthers?.()), [refusal]);
  useEffect(followCards, []);
  const decide = (decision: Decision): void =>
    void action.run(async () => {
      try {
        await client.decide(id, decision);
        forgetReply(id);
        setEdited(decision.arguments);
        onDecided(decision.decision);
      } catch (error) {
        if (!hasCode(error, "already-decided")) throw error;
        setTooLate(true);
      } finally {
        announceChange();
      }
    });

  const isSettled = !!decided || wasTooLate || refusal === 409 || (isGone && !action.isBusy);
  // Read from the card as it was last drawn, before its controls go.
  const last = useRef<{ height?: number; wasInUse?: boolean }>();
  last.current = isSettled
    ? (last.current ?? {
        height: element.current?.getBoundingClientRect().height,
        wasInUse: !isForOthers && (!!action.problem || element.current?.matches(":hover, :focus-within")),
      })
    : undefined;
  if (isSettled && !keepsPlace && !wasTooLate && (decided || !last.current?.wasInUse)) return null;

  const { kind, tool, agent, requester, description, message } = approval;
  const { Icon, Reply, ...words } = KINDS[approval.answerSchema ? "form" : (kind ?? "approval")];
  const other = requester && approval.owner !== me.owner ? (requester.name ?? requester.id) : undefined;
  const title = kind === "question" ? `${words.title} ${other ?? "you"}` : words.title;

  function body(): VNode {
    if (isSettled) return <Outcome approval={approval} decided={decided} edited={edited} wasTooLate={wasTooLate} />;
    if (isForOthers) {
      return (
        <p class="muted">
          {forOthers > 1 && `${forOthers.toLocaleString("en")} requests are waiting. `}
          The chat goes on by itself once they have replied.
        </p>
      );
    }
    if (!details.value && !details.error) return <Loading />;
    return (
      <>
        <Reply approval={approval} decide={decide}>
          {children}
        </Reply>
        <Problem text={action.problem} />
      </>
    );
  }

  return (
    <section
      ref={element}
      class={isSettled ? "approval stack settled" : "approval stack"}
      style={{ minHeight: last.current?.height }}
      aria-label={`${title}: ${tool}`}
      aria-busy={action.isBusy}
      onClickCapture={(event) => stopStrayClick(event, () => tell(SLID))}
    >
      <header>
        <span class="badge">
          {isForOthers ? <Clock size={16} aria-hidden="true" /> : <Icon size={16} aria-hidden="true" />}
        </span>
        <div>
          <h2>
            {isSettled ? "Closed" : isForOthers ? "Waiting for someone else" : title}
            {!kind && <code>{tool}</code>}
          </h2>
          {agent && <p class="muted">From the subagent {agent}</p>}
          {facts}
        </div>
      </header>
      {description && <p class="purpose">{description}</p>}
      {/* In a chat, the message stands just above. */}
      {facts && message && (
        <blockquote>
          <p class="label">{other ?? "You"} wrote</p>
          <Value of={message} />
        </blockquote>
      )}
      {body()}
    </section>
  );
}
