import * as z from "zod";
import {
  DEFAULT_CATCH_UP,
  type RoutineRules,
  type RoutineSettings,
  type ScheduleConfig,
} from "../../core/api/schedule.ts";
import type { GatewaysConfig } from "../../core/config/gateway-config.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { messageOf } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import { cronProblem, tidyCron, timezoneProblem } from "../../core/time/timetable.ts";
import type { ProjectFile } from "../project/files.ts";
import { fixedDuration } from "../settings/schema-parts.ts";
import { parseSettings } from "../settings/settings-file.ts";
import type { Convention } from "./convention.ts";
import { compile as compileGateways, gatewayNames } from "./gateways/compile.ts";
import { CALL_KEYS, callCheck, type NamedCall } from "./named-call.ts";
import { namedFiles } from "./named-files.ts";
import { type Report, readFunctionFile, readPromptFile } from "./schedule-file.ts";

const STRAY = "Only .md, .ts, .mts, .js and .mjs files directly under schedules/ run, so this one never will.";
const DEFAULTS = { timezone: "UTC", overlap: "skip", catchUp: DEFAULT_CATCH_UP, timeout: "1h", roles: [] };
const ROUTINE_DEFAULTS: RoutineSettings = {
  perUser: 10,
  minInterval: "15m",
  pauseAfterFailures: 3,
  trustFor: "30d",
  keepRoles: false,
};

const textWithout = (problemOf: (text: string) => string | undefined, rule: string): z.ZodType =>
  z.string(rule).superRefine((text, context) => {
    const message = problemOf(text);
    if (message) context.addIssue({ code: "custom", message });
  });

function shapesFor(gateways: string[]): Record<"ofPrompt" | "ofFunction", z.ZodObject> {
  const gatewayProblem = (name: string): string | undefined =>
    gateways.includes(name)
      ? undefined
      : `names no file in gateways/.${didYouMean(name, gateways)} Give the file's name in lower case, without ".yaml"`;
  const common = z.strictObject({
    cron: textWithout((cron) => cronProblem(tidyCron(cron)), 'must be given, as text such as "0 7 * * 1-5"'),
    timezone: textWithout(timezoneProblem, "must be text").optional(),
    overlap: z.enum(["skip", "allow"]).optional(),
    catchUp: textWithout(
      (text) => (parseDuration(text) === undefined ? `must be ${DURATION_RULE}` : undefined),
      `must be ${DURATION_RULE}`,
    ).optional(),
    roles: z.array(z.string().min(1)).optional(),
    deliver: z
      .strictObject({
        gateway: textWithout(gatewayProblem, "must be given, as text"),
        thread: z.string("must be given, as text in quotes").min(1, "must not be empty"),
      })
      .optional(),
  });
  return { ofPrompt: common.extend(CALL_KEYS), ofFunction: common.extend({ timeout: fixedDuration.optional() }) };
}

export const compile: Convention = async (files, agent) => {
  const { settings, project } = agent;
  const schedules: ScheduleConfig[] = [];
  const modules: ProjectFile[] = [];
  const diagnostics: Diagnostic[] = [];
  const calls: NamedCall[] = [];
  const { ofPrompt, ofFunction } = shapesFor(gatewayNames(project));

  for (const { file, name, isPrompt, twin, report: reportAs } of namedFiles(files, STRAY, diagnostics)) {
    const report: Report = (message, line) => reportAs("invalid-schedule", message, line);
    if (!/^(?!routine_)[\p{L}\p{N}_-]{1,64}$/u.test(name))
      report(
        'A schedule is named after its file: up to 64 letters, digits, "_" and "-", not starting with "routine_".',
      );
    if (twin) reportAs("duplicate-name", `Both ${twin} and ${file.name} are "${name}". Rename one.`);
    if (!isPrompt) modules.push(file);
    try {
      const text = readTextFile(file.real);
      const read = isPrompt
        ? readPromptFile(text, report)
        : readFunctionFile(text, Object.keys(ofFunction.shape), report);
      if (!read) continue;
      const { yaml, prompt, promptLine } = read;
      const { values, diagnostics: found, lineOf } = parseSettings(file.name, yaml, isPrompt ? ofPrompt : ofFunction);
      diagnostics.push(...found);
      const cron = tidyCron(String(values.cron));
      const schedule = { name, file: file.name, ...DEFAULTS, ...values, cron, prompt } as ScheduleConfig;
      if (prompt && schedule.tool) report('The schedule has both a "tool" and a prompt. Keep one.', promptLine);
      if (isPrompt && !prompt && !lineOf(["tool"]))
        report('The schedule has no prompt. Write what the agent is to do, or name a "tool".', promptLine);
      schedules.push(schedule);
      calls.push({ ...schedule, lineOf });
    } catch (error) {
      reportAs("unreadable-file", messageOf(error));
    }
  }
  let routines: RoutineRules | undefined;
  if (settings.routines) {
    const { config } = await compileGateways(project.folders.gateways ?? [], agent);
    const gateways = (config as GatewaysConfig | undefined)?.gateways ?? [];
    const lists = gateways.map(({ name, file, allow, roles }) => ({ name, file, allow, roles }));
    routines = { ...ROUTINE_DEFAULTS, ...Object(settings.routines), gateways: lists };
  }
  return {
    name: "schedules",
    config: schedules.length || routines ? { schedules, routines } : undefined,
    tools: routines && ["create_routine", "list_routines", "change_routine"],
    modules,
    diagnostics,
    finish: await callCheck(calls, settings),
  };
};
