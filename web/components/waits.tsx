import type { RunWait } from "agentfold/client";
import { Clock } from "lucide-preact";
import type { VNode } from "preact";
import { Time } from "./time.tsx";

const MOST_SHOWN = 3;

const WHAT: Record<RunWait["on"], string> = {
  time: "Paused",
  signal: "Waiting for a signal",
  approval: "Waiting for approval",
  question: "Waiting for an answer",
  "sign-in": "Waiting for a sign-in",
  "client-tool": "Waiting for another program",
};

export const Wait = ({ of: { on, key, until } }: { of: RunWait }): VNode => (
  <span>
    {WHAT[on]} {key && <code>{key}</code>}{" "}
    {until && (
      <span class="muted">
        · {on === "time" ? "goes on" : "expires"} <Time at={until} />
      </span>
    )}
  </span>
);

/** With `hasCards`, it leaves out those for people, which have cards of their own. */
export function Waits({ of = [], hasCards }: { of?: RunWait[]; hasCards?: boolean }): VNode {
  const waits = hasCards ? of.filter(({ on }) => on === "time" || on === "signal") : of;
  return (
    <>
      {waits.slice(0, MOST_SHOWN).map((wait, index) => (
        <p key={index} class="note">
          <Clock size={14} aria-hidden="true" /> <Wait of={wait} />
        </p>
      ))}
      {waits.length > MOST_SHOWN && (
        <p class="note">And {(waits.length - MOST_SHOWN).toLocaleString("en")} more waits</p>
      )}
    </>
  );
}
