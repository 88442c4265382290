import { setTimeout as sleep } from "node:timers/promises";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Launch, Unit } from "./systemd.ts";

const PAUSE_MS = 250;
const REQUEST_MS = 5000;
/** In a row, to catch a release that falls over just after it has started. */
const GOOD_ANSWERS = 8;

const LOOPBACK: Record<string, string> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

async function findProblem({ host, port, release }: Launch): Promise<string | undefined> {
  const address = LOOPBACK[host] ?? host;
  const origin = `http://${address.includes(":") ? `[${address}]` : address}:${port}`;
  const ask = async (route: string): Promise<{ status: number; text: string }> => {
    const response = await fetch(origin + route, { redirect: "manual", signal: AbortSignal.timeout(REQUEST_MS) });
    return { status: response.status, text: await response.text() };
  };
  try {
    if (!(await ask("/health")).text.includes(`"release":"${release}"`)) return `Something else answers at ${origin}.`;
    const { status } = await ask("/ready");
    return status === 200 ? undefined : `${origin}/ready answers with ${status}.`;
  } catch (error) {
    return `${origin} does not answer: ${messageOf((error as Error).cause ?? error)}.`;
  }
}

/** Resolves once this very release has answered for a while. */
export async function awaitHealth(unit: Unit, launch: Launch): Promise<void> {
  const deadline = Date.now() + launch.healthMs;
  for (let good = 0; good < GOOD_ANSWERS; await sleep(PAUSE_MS)) {
    if (!unit.isActive()) throw new AgentfoldError("unhealthy", "Its process ended.");
    const problem = await findProblem(launch);
    if (problem && Date.now() > deadline) throw new AgentfoldError("unhealthy", problem);
    good = problem ? 0 : good + 1;
  }
}
