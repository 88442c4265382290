import type { RunError, RunResult } from "../../core/api/run.ts";
import { mayDecide } from "../../runtime/access/rules.ts";
import { errorReply } from "../error-reply.ts";
import type { Reply } from "../exchange.ts";
import { Narrator, type Writer } from "./narrator.ts";
import { type Asker, HELD_UP, isHeldUp, missedBy, type ShownRun } from "./turn.ts";

/** The ids of the run's pending items that the caller may decide. */
export async function decidableIn({ approvals }: RunResult, { engine, caller }: Asker): Promise<Set<string>> {
  const decidable = new Set<string>();
  for (const { id } of approvals) {
    const stored = await engine.host.store.approvals.get(id);
    if (stored && mayDecide(caller, stored.deciders)) decidable.add(id);
  }
  return decidable;
}

/** Streams a turn in a protocol's words, until the run ends or waits. */
export function follow(asker: Asker, turn: ShownRun, writer: Writer, headers?: Record<string, string>): Reply {
  const { engine, view } = asker;
  const { run } = turn;
  const stream = engine.runs.events(run);
  const narrator = new Narrator(writer, turn);
  let opening = writer.start();
  let stage: "queued" | "running" | "finished" = run.status === "queued" ? "queued" : "running";

  async function end(result: RunResult): Promise<string> {
    const text = narrator.end(result, await decidableIn(result, asker));
    stage = "finished";
    return text;
  }

  async function advance(): Promise<string | undefined> {
    if (stage === "queued" && (await isHeldUp(asker, run)))
      return narrator.notice(HELD_UP) + (await end(view.result(await engine.runs.result(run))));
    stage = "running";
    const events = await stream.next();
    if (!events) return undefined;
    if (events[0]?.type === "run.started") narrator.opening = await missedBy(asker, turn);
    const shown = view.events(events);
    const last = shown.at(-1);
    return (
      narrator.tell(shown) +
      (last?.type === "run.finished" || last?.type === "run.waiting" ? await end(last.result) : "")
    );
  }

  // These clients take a stream that merely stops for a whole answer.
  function fail(error: unknown): string {
    stage = "finished";
    return writer.fail(errorReply(error, engine.host.log, (problem) => problem).json as RunError);
  }

  async function next(): Promise<string | undefined> {
    if (stage === "finished") return undefined;
    const before = opening;
    opening = "";
    // A run that has started has an event ready, which shares a packet with the opening.
    const text = before && stage === "queued" ? "" : await advance().catch(fail);
    return text === undefined ? undefined : before + text;
  }

  return {
    headers: { "x-run-id": run.id, ...headers },
    events: {
      next,
      isFinished: () => stage === "finished",
      close: stream.close,
      isPrompt: true,
    },
  };
}
