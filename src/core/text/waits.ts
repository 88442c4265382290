import type { RunWait } from "../api/run.ts";

const MOST_TOLD = 3;

function describe({ on, key, until }: RunWait): string {
  if (on === "time") return `until ${until}`;
  const what = on === "signal" ? (key ? `the signal "${key}"` : "a signal") : WORDS[on];
  return `for ${what}${until ? `, at most until ${until}` : ""}`;
}

const WORDS = { approval: "approval", question: "an answer", "sign-in": "a sign-in", "client-tool": "its client" };

export const isUnattended = ({ on }: RunWait): boolean => on === "time" || on === "signal";

/** Goes after "It waits". */
export function describeWaits(waits: RunWait[]): string {
  const told = waits.slice(0, MOST_TOLD).map(describe);
  return [...told, ...(waits.length > MOST_TOLD ? [`for ${waits.length - MOST_TOLD} more`] : [])].join(", and ");
}

/** A sentence on the sleeps and signals that a run waits for, if there are any. */
export function noticeOfWaits({ waits = [] }: { waits?: RunWait[] }): string {
  const unattended = waits.filter(isUnattended);
  return unattended.length ? `The run waits ${describeWaits(unattended)}.` : "";
}
