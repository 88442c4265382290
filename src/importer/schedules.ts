// The tasks of a ColdBox scheduler that only send the agent a fixed message at fixed times.
import { cronProblem, timezoneProblem } from "../core/time/timetable.ts";
import { noteUnread } from "./agent-file.ts";
import { readClass } from "./boxlang/class.ts";
import { constantOf } from "./boxlang/constant.ts";
import { type Expression, parseStatements, type Statement } from "./boxlang/syntax.ts";
import { attempt, Unsupported } from "./boxlang/tokens.ts";
import type { Note } from "./fields.ts";

export interface Schedule {
  name: string;
  cron: string;
  timezone?: string;
  prompt: string;
}

type Call = Extract<Expression, { kind: "call" }>;
type ToCron = (...given: string[]) => string | undefined;

function at(time = "00:00", days = "* * *"): string | undefined {
  const [, hour, minute] = /^(\d\d?):(\d\d)$/.exec(time) ?? [];
  return hour && `${Number(minute)} ${Number(hour)} ${days}`;
}

/** Only an interval that divides the hour or the day keeps its length as a cron step. */
function every(period = "", unit = ""): string | undefined {
  const divides = (whole: number): boolean =>
    /^\d+$/.test(period) && whole % Number(period) === 0 && Number(period) < whole;
  if (/^minutes$/i.test(unit) && divides(60)) return `*/${period} * * * *`;
  return /^hours$/i.test(unit) && divides(24) ? `0 */${period} * * *` : undefined;
}

const WEEKDAYS = ["mondays", "tuesdays", "wednesdays", "thursdays", "fridays", "saturdays", "sundays"];
const FREQUENCIES = new Map<string, ToCron>([
  // With six fields, schedulers disagree on the numbers of the weekdays.
  ["cron", (cron = "") => (cron.trim().split(/\s+/).length === 5 ? cron.trim() : undefined)],
  ["every", every],
  ["everyminute", () => "* * * * *"],
  ["everyhour", () => "0 * * * *"],
  ["everyhourat", (minute) => `${minute} * * * *`],
  ["everyday", () => at()],
  ["everydayat", (time) => at(time)],
  ["everyweekon", (day, time) => at(time, `* * ${Number(day) % 7}`)],
  ["everymonthon", (day, time) => (Number(day) <= 28 ? at(time, `${day} * *`) : undefined)],
  ["onweekdays", (time) => at(time, "* * 1-5")],
  ["onweekends", (time) => at(time, "* * 0,6")],
  ...WEEKDAYS.map((day, index): [string, ToCron] => [`on${day}`, (time) => at(time, `* * ${(index + 1) % 7}`)]),
]);

/** `a().b().c()` from the first call on. Empty for anything else. */
function chainOf(statement: Statement | undefined): Call[] {
  const calls: Call[] = [];
  let node = statement?.kind === "expression" || statement?.kind === "return" ? statement.value : undefined;
  for (; node?.kind === "call"; node = node.of) calls.unshift(node);
  return node ? [] : calls;
}

function textsOf({ name, given, line }: Call): string[] {
  return given.map((each) => {
    const value = constantOf(each.value);
    const isLiteral = !each.name && /^(string|number)$/.test(typeof value) && !`${value}`.includes("${env.");
    if (isLiteral) return `${value}`;
    throw new Unsupported(`${name}() is given more than literals by position`, line);
  });
}

function promptOf({ given, line }: Call, agentNames: string[]): string {
  const closure = given[0]?.value;
  const [instance, run, more] =
    closure?.kind === "closure" && closure.body.length === 1 ? chainOf(closure.body[0]) : [];
  if (
    !instance ||
    !run ||
    more ||
    !/^getInstance\.run$/i.test(`${instance.name}.${run.name}`) ||
    run.given.length !== 1
  )
    throw new Unsupported("it does more than send the agent a message", line);
  if (!agentNames.includes(textsOf(instance)[0]?.toLowerCase() ?? ""))
    throw new Unsupported("it runs another agent than the root", line);
  return textsOf(run)[0] as string;
}

function readTask([task, ...calls]: [Call, ...Call[]], agentNames: string[]): Schedule {
  const schedule: Partial<Schedule> = { name: textsOf(task)[0] };
  for (const call of calls) {
    const name = call.name.toLowerCase();
    const cron = schedule.cron ? undefined : FREQUENCIES.get(name)?.(...textsOf(call));
    if (cron) schedule.cron = cron;
    else if (name === "call") schedule.prompt = promptOf(call, agentNames);
    else if (name === "settimezone") schedule.timezone = textsOf(call)[0];
    else if (name !== "withnooverlaps") throw new Unsupported(`this ${call.name}() has no counterpart`, call.line);
  }
  return checked(schedule, task.line);
}

export function checked({ name, cron, timezone, prompt }: Partial<Schedule>, line = 1): Schedule {
  if (!name || !cron || !prompt?.trim()) throw new Unsupported("it lacks a name, a time or a message", line);
  const problem = cronProblem(cron) ?? (timezone && timezoneProblem(timezone));
  if (problem) throw new Unsupported(`its time ${problem.replace(/\.$/, "")}`, line);
  return { name, cron, timezone, prompt };
}

/** `agentNames` are those of the root, in lower case. */
export function readScheduler(source: string, agentNames: string[], note: Note): Schedule[] {
  const { methods } = readClass(source);
  for (const [key, { name, line }] of methods) if (key !== "configure") note(`${name}() is left out.`, line);
  const configure = methods.get("configure");
  let timezone: string | undefined;
  return (configure ? parseStatements(configure.body) : []).flatMap((statement) => {
    const outcome = attempt(() => {
      const [first, ...rest] = chainOf(statement);
      if (first && /^task$/i.test(first.name)) {
        const task = readTask([first, ...rest], agentNames);
        return [checked({ ...task, timezone: task.timezone ?? timezone }, first.line)];
      }
      if (!first || rest.length || !/^setTimezone$/i.test(first.name))
        throw new Unsupported("it is no task", statement.line);
      [timezone] = textsOf(first);
      return [];
    });
    return outcome instanceof Unsupported ? (noteUnread(note, "A part of configure()", outcome) ?? []) : outcome;
  });
}
