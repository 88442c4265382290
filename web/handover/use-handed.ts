import type { HandedMessage, HandedSession, Handover } from "agentfold/client";
import { useCallback, useRef } from "preact/hooks";
import { isSettled } from "../chat/turn-state.ts";
import { useAgent } from "../state/agent.ts";
import { useOnChange } from "../state/changes.ts";
import { type Loaded, useLoaded, usePolling } from "../state/loading.ts";
import { statusOf } from "../state/requests.ts";
import { POLL_MS } from "./in-chat.tsx";

export interface Handed {
  /** Absent once the session is no longer with staff. */
  handover?: Handover;
  messages: HandedMessage[];
}

/** The turns that cannot change any more, which are not read again. */
interface Settled {
  after?: string;
  messages: HandedMessage[];
}

function settledIn(earlier: Settled, { runs, messages }: HandedSession): Settled {
  const firstOpen = runs.findIndex((run, index) => !isSettled(run, index, runs));
  const over = firstOpen < 0 ? runs : runs.slice(0, firstOpen);
  const ids = new Set(over.map(({ runId }) => runId));
  return {
    after: over.at(-1)?.lastEventId ?? earlier.after,
    messages: [...earlier.messages, ...messages.filter(({ runId }) => ids.has(runId))],
  };
}

export function useHanded(id: string, owner: string | undefined): Loaded<Handed> {
  const { client } = useAgent();
  const settled = useRef<Settled>({ messages: [] });
  const loaded = useLoaded(async (): Promise<Handed> => {
    const earlier = settled.current;
    try {
      const session = await client.handovers.read(id, { owner, after: earlier.after });
      settled.current = settledIn(earlier, session);
      return { handover: session.handover, messages: [...earlier.messages, ...session.messages] };
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
      settled.current = { messages: [] };
      return { messages: [] };
    }
  }, []);
  const hasEnded = !!loaded.value && !loaded.value.handover;
  useOnChange(useCallback(() => void (hasEnded || loaded.reload()), [hasEnded]));
  usePolling(loaded.reload, !!loaded.value?.handover && POLL_MS);
  return loaded;
}
