import type { ApprovalDetails, PendingApproval } from "agentfold/client";
import type { VNode } from "preact";
import { CallArguments } from "../components/call-values.tsx";
import { Fields, isRecord, withMarksSpelled } from "../components/value.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { meaningOf } from "./schema.ts";

/** The question, or the values that the function will get and what they mean. */
export function Asked({ approval }: { approval: PendingApproval & Partial<ApprovalDetails> }): VNode | null {
  const { tool, kind, question, inputSchema } = approval;
  const values = approval.parsedArguments ?? approval.arguments;
  if (kind) {
    if (kind !== "question") return null;
    const text = question ?? (isRecord(values) && values.question);
    return typeof text === "string" ? <Markdown text={text} /> : <Fields of={values} />;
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
        <CallArguments tool={tool} of={values} explain={(name) => meaningOf(name, values[name], inputSchema)} />
      )}
    </>
  );
}
