import * as z from "zod/mini";
import type { RoutineInfo, ScheduleInfo } from "../../core/api/schedule.ts";
import { RunStatus } from "../../server/reply-schemas.ts";

const text = z.string();
const maybeText = z.optional(text);
const Firing = z.object({
  id: text,
  dueAt: text,
  status: z.enum([...RunStatus.options, "missed", "skipped"]),
  reason: maybeText,
  isManual: z.optional(z.boolean()),
  run: z.optional(z.object({ runId: text, sessionId: text, owner: text })),
});
const TIMER = { timezone: text, last: z.optional(Firing) };
const Schedule = z.object({
  ...TIMER,
  name: text,
  file: text,
  cron: text,
  tool: maybeText,
  arguments: z.optional(z.record(text, z.unknown())),
  next: z.array(text),
}) satisfies z.ZodMiniType<ScheduleInfo>;
const Routine = z.object({
  ...TIMER,
  ...{ id: text, owner: text, title: text, prompt: text, cron: maybeText, reason: maybeText, next: maybeText },
  status: z.enum(["active", "paused", "done"]),
}) satisfies z.ZodMiniType<RoutineInfo>;

export const REPLY_SCHEMAS: Record<string, z.ZodMiniType> = {
  Firing,
  Firings: z.object({ firings: z.array(Firing) }),
  Schedules: z.object({ schedules: z.array(Schedule) }),
  Routine,
  RoutinePage: z.object({ routines: z.array(Routine), next: maybeText }),
};
