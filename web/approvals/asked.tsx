import type { ApprovalDetails, PendingApproval } from "agentfold/client";
import type { VNode } from "preact";
import { CallArguments } from "../components/call-values.tsx";
import { Fields, isRecord, withMarksSpelled } from "../components/value.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { meaningOf } from "./schema.ts";

interface Props {
  approval: PendingApproval & Partial<ApprovalDetails>;
  /** The arguments that were approved in place of those asked for. */
  edited?: unknown;
}

function editOf(before: unknown, after: unknown): string | undefined {
  if (JSON.stringify(before) === JSON.stringify(after)) return undefined;
  return before === undefined ? "Added by the approver." : `Edited from ${withMarksSpelled(JSON.stringify(before))}.`;
}

/** The question, or the values that the function will get and what they mean. */
export function Asked({ approval, edited }: Props): VNode | null {
  const { tool, kind, question, inputSchema } = approval;
  const values = edited ?? approval.parsedArguments ?? approval.arguments;
  if (kind) {
    if (kind !== "question") return null;
    const text = question ?? (isRecord(values) && values.question);
    return typeof text === "string" ? <Markdown text={text} /> : <Fields of={values} />;
  }
  function explain(name: string): string | undefined {
    const value = Object(values)[name];
    const edit = edited && editOf(Object(approval.arguments)[name], value);
    return [edit, meaningOf(name, value, inputSchema)].filter(Boolean).join(" ") || undefined;
  }
  return (
    <>
      {/* Not Markdown, with which a value inside it could hide a part of what is approved. */}
      {question && (
        <p class="question" dir="auto">
          {withMarksSpelled(question)}
        </p>
      )}
      {isRecord(values) && Object.keys(values).length > 0 && (
        <CallArguments tool={tool} of={values} explain={explain} />
      )}
    </>
  );
}
