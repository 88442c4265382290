import { type AgentClient, ApiError } from "../../client/index.ts";
import type { Agent } from "../../core/api/agent.ts";
import type { Firing } from "../../core/api/schedule.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { localTime } from "../../core/time/timetable.ts";
import { fireNow } from "../../features/schedules/fire-now.ts";
import { describeEdits, mayStandInForServer } from "../deployed-code.ts";
import { localClient } from "../local-client.ts";
import { printJson, tell } from "../output.ts";
import { projectSetupOf, serverSetupOf, withAgent } from "../project.ts";
import { report } from "../report.ts";
import { showList, showOutcome } from "../results.ts";
import { PAGE_FLAGS, pageOf, withStore } from "../stored.ts";
import { cancelOnInterrupt } from "../turn.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

interface Asked {
  command: Command;
  client: AgentClient;
  agent: Agent;
  name: string;
}

const isMissing = (error: unknown): boolean => error instanceof ApiError && error.status === 404;
const timeIn = (timezone: string, time?: string): string => (time ? localTime(timezone, Date.parse(time)) : "");

async function list({ command, client }: Asked): Promise<number> {
  const found = await Promise.all([client.schedules(), client.routines(pageOf(command))]).catch((error) => {
    if (!isMissing(error)) throw error;
  });
  const [schedules, { routines, next }] = found ?? [[], { routines: [] }];
  const rows = [
    ...schedules.map((each) => [
      ...[each.name, each.cron, timeIn(each.timezone, each.next[0]), each.last?.status ?? "-"],
      each.tool ? `${each.file} calls ${each.tool} ${JSON.stringify(each.arguments ?? {})}` : each.file,
    ]),
    ...routines.map((each) => [
      ...[each.id, each.cron ?? "once", timeIn(each.timezone, each.next) || each.status, each.last?.status ?? "-"],
      `${each.title} (${each.owner})${each.reason ? ` ${each.reason}` : ""}`,
    ]),
  ];
  const headings = ["NAME", "CRON", "NEXT", "LAST", "WHAT"];
  const ifEmpty = 'Nothing is scheduled. Start with "agentfold add schedule NAME".';
  showList(command, { schedules, routines, next }, { headings, rows, ifEmpty, next });
  return EXIT.done;
}

async function history({ command, client, name }: Asked): Promise<number> {
  const { limit } = pageOf(command);
  const firings = await client[name.startsWith("routine_") ? "routineHistory" : "scheduleHistory"](name, { limit });
  const rowOf = ({ dueAt, status, isManual, run, reason }: Firing): string[] => [
    ...[dueAt, isManual ? `${status} (manual)` : status],
    ...[run?.sessionId ?? "-", reason ?? ""],
  ];
  const headings = ["DUE", "STATUS", "SESSION", "REASON"];
  showList(command, { firings }, { headings, rows: firings.map(rowOf), ifEmpty: `${name} has not been due yet.` });
  return EXIT.done;
}

async function run({ command, client, agent, name }: Asked): Promise<number> {
  const firing = await fireNow(client, name, command.flag("due-at"));
  if (firing.run) {
    cancelOnInterrupt(agent, firing.run.runId);
    return report(await agent.wait(firing.run.runId), command.has("json"));
  }
  showOutcome(command, firing, `${name} ${firing.status}${firing.reason ? `: ${firing.reason}` : "."}`);
  return firing.status === "completed" ? EXIT.done : EXIT.failed;
}

const leaveToNextServer =
  (environment: string) =>
  async ({ command, client, name }: Asked): Promise<number> => {
    const firing = await client.runSchedule(name, { dueAt: command.flag("due-at") });
    tell(`${describeEdits(environment)} The request is stored, and ${name} runs when a server starts.`);
    if (command.has("json")) printJson(firing);
    return EXIT.done;
  };

const setPaused =
  (isPaused: boolean) =>
  async ({ command, client, name }: Asked): Promise<number> => {
    const routine = await client.pauseRoutine(name, isPaused);
    showOutcome(
      command,
      routine,
      isPaused ? "Paused." : `Resumed. It is next due on ${timeIn(routine.timezone, routine.next)}.`,
    );
    return EXIT.done;
  };

async function remove({ command, client, name }: Asked): Promise<number> {
  await client.deleteRoutine(name);
  showOutcome(command, { deleted: name }, "Deleted.");
  return EXIT.done;
}

async function explain(error: unknown, { client, name }: Asked): Promise<never> {
  if (!(error instanceof ApiError)) throw error;
  if (!isMissing(error)) throw new AgentfoldError(error.code as ErrorCode, error.message);
  const names = (await client.schedules().catch(() => [])).map((each) => each.name);
  const message = names.includes(name)
    ? `Only routines can be paused and deleted. To stop "${name}", remove its file.`
    : `There is no such schedule or routine as "${name}" to do that with.${didYouMean(name, names)} See "agentfold schedules list".`;
  throw new AgentfoldError("not-found", message);
}

export const verb: Verb = {
  usage: [
    "schedules list",
    "schedules history NAME",
    "schedules run NAME [--due-at TIME]",
    "schedules pause|resume|delete ROUTINE",
  ],
  about: "Shows schedules and users' routines. Only a server fires them on time. run runs a schedule now, and waits.",
  flags: {
    "due-at": { value: "TIME", help: "For run: the time that it is told it was due" },
    ...PAGE_FLAGS,
    ...JSON_FLAG,
  },
  async run(command) {
    const actions = { list, history, run, pause: setPaused(true), resume: setPaused(false), delete: remove };
    const [action, words] = chooseAction(command, actions);
    const [name = ""] = action === list ? expectWords(words) : expectWords(words, "NAME");
    const setup = action === run ? projectSetupOf(command) : serverSetupOf(command);
    const { environment } = setup;
    const isServed = action === run && (await withStore(setup, ({ roster }) => roster.isServed(environment)));
    const mustWait =
      action === run && !isServed && !(await withStore(setup, ({ roster }) => mayStandInForServer(roster, setup)));
    const onlyAsks = isServed || mustWait;
    // Where a server takes up work, this process only asks for it. Otherwise it does it, whatever its node's role.
    const env = { ...setup.env, AGENTFOLD_ROLE: onlyAsks ? "api" : "" };
    const work = (agent: Agent): Promise<number> => {
      const asked = { command, client: localClient(agent), agent, name };
      return (mustWait ? leaveToNextServer(environment) : action)(asked).catch((error) => explain(error, asked));
    };
    return withAgent({ ...setup, env }, work, onlyAsks ? "none" : "own");
  },
};
