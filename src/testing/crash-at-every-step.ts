// Runs a scenario once as it is, and then twice for each of its steps, with the process dying there.
import { AssertionError } from "node:assert";
import { isDeepStrictEqual } from "node:util";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import type { CrashedRun, Scenario, TestOptions, Turn } from "./api.ts";
import { shown } from "./expectations.ts";
import type { Execution } from "./sandbox.ts";
import { openTestAgent } from "./test-agent.ts";

type Point = Pick<CrashedRun, "step" | "occurrence" | "when">;

interface Trial {
  executed: Pick<Point, "step" | "occurrence">[];
  /** How often each step that must not be repeated has done its work. */
  acts: Map<string, number>;
  /** The last that the scenario came to. */
  turn?: Turn;
  outcome?: unknown;
  thrown?: { error: unknown };
}

const addOne = (counts: Map<string, number>, name: string): number =>
  counts.set(name, (counts.get(name) ?? 0) + 1).get(name) as number;

const outcomeOf = ({ status, data, output, error }: Turn): object => ({ status, data, output, error: error?.code });

async function tryOut(options: TestOptions, scenario: Scenario, point?: Point): Promise<Trial> {
  const trial: Trial = { executed: [], acts: new Map() };
  const occurrences = new Map<string, number>();
  const aroundCall = async ({ name, isIdempotent, run, sandbox }: Execution): Promise<unknown> => {
    const occurrence = addOne(occurrences, name);
    trial.executed.push({ step: name, occurrence });
    const act = async (): Promise<unknown> => {
      const result = await run();
      if (!isIdempotent) addOne(trial.acts, name);
      return result;
    };
    if (point?.step !== name || point.occurrence !== occurrence) return act();
    return point.when === "during" ? sandbox.crashDuring(act) : sandbox.stopAfter(act);
  };
  await using agent = await openTestAgent(options, { aroundCall, onTurn: (turn) => void (trial.turn = turn) });
  try {
    const returned = await scenario(agent);
    trial.outcome = trial.turn && (returned ?? trial.turn) === trial.turn ? outcomeOf(trial.turn) : returned;
  } catch (error) {
    trial.thrown = { error };
  }
  return trial;
}

const isUnknown = ({ turn }: Trial): boolean => !!turn?.calls.some(({ status }) => status === "unknown");

function differenceOf(usual: Trial, crashed: Trial): string | undefined {
  for (const [name, count] of crashed.acts) {
    const expected = usual.acts.get(name);
    if (expected && count > expected)
      return `"${name}" is not idempotent, and ran ${count} times in place of ${expected}.`;
  }
  if (isUnknown(crashed)) return undefined;
  if (crashed.thrown) return `the scenario failed: ${messageOf(crashed.thrown.error)}`;
  if (isDeepStrictEqual(usual.outcome, crashed.outcome)) return undefined;
  return `the outcome was ${shown(crashed.outcome)}, and not ${shown(usual.outcome)}.`;
}

export async function crashAtEveryStep(options: TestOptions, scenario: Scenario): Promise<CrashedRun[]> {
  if (typeof scenario !== "function")
    throw new AgentfoldError("invalid-test", "crashAtEveryStep takes the options of testAgent, and then a function.");
  const usual = await tryOut(options, scenario);
  if (usual.thrown) throw usual.thrown.error;
  if (!usual.executed.length)
    throw new AgentfoldError("invalid-test", "The scenario ran no step and no tool, so there is nowhere to crash.");
  const runs: CrashedRun[] = [];
  const points = usual.executed.flatMap((step) => (["during", "after"] as const).map((when) => ({ ...step, when })));
  for (const point of points) {
    const crashed = await tryOut(options, scenario, point);
    const difference = differenceOf(usual, crashed);
    if (difference && differenceOf(usual, await tryOut(options, scenario))) {
      const message =
        "The scenario ends differently each time, even with no crash. Stub the steps that give ids or times, or return only what is to be compared.";
      throw new AgentfoldError("invalid-test", message);
    }
    const place = `${point.when} "${point.step}"${point.occurrence > 1 ? ` (number ${point.occurrence})` : ""}`;
    const transcript = crashed.thrown && !isUnknown(crashed) ? "" : `\n\nTranscript:\n${crashed.turn?.transcript}\n`;
    if (difference) throw new AssertionError({ message: `With a crash ${place}, ${difference}${transcript}` });
    runs.push({ ...point, isUnknown: isUnknown(crashed), turn: crashed.turn as Turn });
  }
  return runs;
}
