// The words of a decision on a model's call pass `beforeContent` before they are stored.
import { screenValue, withheld } from "../runtime/calls/hooks/screen-content.ts";
import type { WaitResolved } from "../runtime/log/entries.ts";
import type { Host } from "./host.ts";
import { screeningFor } from "./runs/screen-request.ts";
import type { ApprovalHead } from "./store/store.ts";

/** Throws `refused` for an answer to a question, which then stays open for another. */
export async function screenDecision(host: Host, approval: ApprovalHead, given: WaitResolved): Promise<WaitResolved> {
  const { screen, consulted } = await screeningFor(host, approval.run);
  const passed: WaitResolved = { ...given, isScreened: true, consulted };
  if (given.value !== undefined) {
    passed.value = await (approval.kind === "client-tool"
      ? screenValue(screen, { source: "result", name: approval.tool }, given.value).catch(withheld("The result"))
      : screenValue(screen, { source: "message" }, given.value));
  }
  // Whatever becomes of its reason, a rejection has to hold.
  passed.reason &&= await screen({ source: "message", text: passed.reason }).catch(() => undefined);
  if (given.arguments) {
    const text = JSON.stringify(given.arguments);
    const told = await screen({ source: "message", text }).catch(withheld("The change"));
    if (told !== text) passed.argumentsAsTold = told;
  }
  return passed;
}
