// The one place where stored entries become those of today. Stored rows are never rewritten, so a node of the release
// before can finish the runs that it holds.
import type { Verdict } from "../core/api/run.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Entry, PersonAsked, WaitResolved } from "../runtime/log/entries.ts";

type Format2Entry =
  | ({ type: "approval.requested"; id: string; callId: string; expiresAt: number } & PersonAsked)
  | ({ type: "approval.decided"; decision: Verdict; decidedAt: number; answer?: unknown } & Pick<
      WaitResolved,
      "id" | "by" | "arguments" | "reason"
    >)
  | { type: "command.started" }
  | ({ type: "command.finished" } & Omit<Extract<Entry, { type: "directive" }>, "type">);

const OUTCOMES = { approve: "fulfilled", reject: "rejected", expire: "expired" } as const;

/** Throws for a kind that it does not know: a run that skipped such an entry would do the wrong thing next. */
export function currentEntry(entry: Entry | Format2Entry): Entry {
  switch (entry.type) {
    case "approval.requested": {
      const { type: _, id, callId, expiresAt, ...on } = entry;
      return { type: "wait.opened", id, callId, on, until: expiresAt };
    }
    case "approval.decided": {
      const { decision, decidedAt, answer, ...rest } = entry;
      return { ...rest, type: "wait.resolved", outcome: OUTCOMES[decision], at: decidedAt, value: answer };
    }
    case "command.started":
      return { type: "effect.started" };
    case "command.finished":
      return { ...entry, type: "directive" };
    case "run.started":
      return entry.command ? { ...entry, driver: "command" } : entry;
    case "step":
      return entry.provider === "command" && !entry.model ? { ...entry, isAside: true } : entry;
    case "delegated":
      return { ...entry, entry: currentEntry(entry.entry) };
    case "preface.screened":
    case "recalled":
    case "previewed":
    case "run.prepared":
    case "effect.started":
    case "directive":
    case "compacted":
    case "consulted":
    case "step.failed":
    case "step.retried":
    case "notice":
    case "call.opened":
    case "call.woken":
    case "marked":
    case "tool.started":
    case "tool.paused":
    case "file.created":
    case "tool.finished":
    case "wait.opened":
    case "wait.resolved":
    case "steered":
    case "cancelled":
    case "run.waiting":
    case "run.retried":
    case "run.ended":
      return entry;
    default: {
      const kind = JSON.stringify((entry satisfies never as Entry).type);
      const message = `The session holds an entry of the kind ${kind}, which a newer agentfold wrote. Upgrade this one.`;
      throw new AgentfoldError("storage-too-new", message);
    }
  }
}

export const parseEntry = (json: string): Entry => currentEntry(JSON.parse(json));
