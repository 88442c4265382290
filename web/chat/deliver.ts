// A message answers a question, steers a run or starts one. Whichever it first tried, it tries again after a lost
// reply, even though the chat has moved on: the server knows a repeat only on the same route.
import type { AgentClient, FileInfo, RunResult } from "agentfold/client";
import { kept } from "../state/kept.ts";
import { hasCode, isRefusal } from "../state/requests.ts";

export interface Outgoing {
  text: string;
  files: FileInfo[];
  /** Stays the same while the message does, so that sending it again after a broken connection does nothing twice. */
  key: string;
  /** Set if it is text, even though it looks like a command. */
  isPlain?: boolean;
}

export type Route =
  { via: "answer"; approvalId: string; answer: string } | { via: "steer"; runId: string } | { via: "start" | "run" };

export interface Destination {
  client: AgentClient;
  sessionId: string | undefined;
  chooseRoute(): Promise<Route>;
  /** Whether the chat shows this as the answer to a question. */
  showsAnswer(answer: string): Promise<boolean>;
}

/** Resolves to the run, if the message has one of its own. */
export async function deliver(message: Outgoing, to: Destination): Promise<RunResult | undefined> {
  const { text, files, key: idempotencyKey, isPlain } = message;
  const { client, sessionId } = to;
  const [store, name] = [kept(), `route ${idempotencyKey}`];
  const tried = store.get<Route>(name);

  async function take(route: Route): Promise<RunResult | undefined> {
    store.set(name, route, sessionId);
    if (route.via === "answer") {
      await client.decide(route.approvalId, { decision: "approve", answer: route.answer }).catch(async (error) => {
        if (!(tried && isRefusal(error) && (await to.showsAnswer(route.answer)))) throw error;
      });
    } else if (route.via === "steer") {
      try {
        await client.steer(route.runId, text, { idempotencyKey });
      } catch (error) {
        // A run that code has started has no model to steer, so the message queues behind it.
        if (hasCode(error, "run-ended", "invalid-request")) return take({ via: "start" });
        throw error;
      }
    } else {
      const commands = isPlain ? false : undefined;
      return client[route.via](text, { sessionId, files: files.map(({ id }) => id), commands, idempotencyKey });
    }
  }

  try {
    const result = await take(tried ?? (await to.chooseRoute()));
    store.set(name, undefined);
    return result;
  } catch (error) {
    // An expired sign-in or a limit says nothing of what became of an earlier try.
    if (isRefusal(error) && !(tried && [401, 429].includes(error.status))) store.set(name, undefined);
    throw error;
  }
}
