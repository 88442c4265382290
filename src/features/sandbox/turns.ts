import { Places } from "../../runtime/calls/places.ts";

/** By workspace. Shared by an agent and its subagents, as the workspace is. */
const queues = new Map<string, { place: Places; length: number }>();

/**
 * The commands of one workspace run in turn, so that each sees the files of those before it. One that waits for its
 * turn holds none of the agent's `places`, and so keeps no other session waiting.
 */
export async function inTurn<Value>(
  workspace: string,
  places: Places,
  signal: AbortSignal,
  work: () => Promise<Value>,
): Promise<Value> {
  signal.throwIfAborted();
  const queue = queues.get(workspace) ?? { place: new Places(1), length: 0 };
  queues.set(workspace, queue);
  queue.length++;
  const { granted, release } = Places.claim([queue.place, places]);
  try {
    signal.addEventListener("abort", release);
    await granted;
    signal.removeEventListener("abort", release);
    signal.throwIfAborted();
    return await work();
  } finally {
    release();
    if (!--queue.length) queues.delete(workspace);
  }
}
