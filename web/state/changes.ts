// Keeps tabs in step: what one does reaches the others at once, and what other people do within a poll.
import { useEffect } from "preact/hooks";

const POLL_MS = 10_000;

const listeners = new Set<() => void>();
const otherTabs = new BroadcastChannel("agentfold");

export function lookAgain(): void {
  if (!document.hidden) for (const listener of listeners) listener();
}

otherTabs.onmessage = lookAgain;
document.addEventListener("visibilitychange", lookAgain);
addEventListener("online", lookAgain);
setInterval(lookAgain, POLL_MS);

/** Call it after changing something on the server. */
export function announceChange(): void {
  otherTabs.postMessage(null);
  lookAgain();
}

export function onChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useOnChange(listener: () => void): void {
  useEffect(() => onChange(listener), [listener]);
}
