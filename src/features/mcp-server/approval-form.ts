import type { Decision } from "../../core/api/run.ts";
import { printable } from "../../core/text/terminal.ts";
import type { Asked } from "./asked-forms.ts";
import type { Call } from "./open-calls.ts";

/** Resolves to undefined if nobody decided. */
export async function askApproval(
  call: Call,
  tool: string,
  args: unknown,
  asked: Asked,
  question?: string,
): Promise<Decision["decision"] | undefined> {
  const { action, content } = await call.ask(
    {
      message: printable(
        `${question ?? `Allow ${tool} to run with these arguments?`}\n${JSON.stringify(args, null, 2)}`,
      ),
      // With a field to fill in, a client that accepts forms by itself has not yet approved.
      requestedSchema: {
        type: "object",
        properties: { approve: { type: "boolean", title: question ? "Approve" : `Run ${tool}` } },
        required: ["approve"],
      },
    },
    asked,
  );
  if (action === "accept" && content?.approve === true) return "approve";
  return action === "accept" || action === "decline" ? "reject" : undefined;
}
