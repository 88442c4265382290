import type { BuiltInOptions } from "../../core/config/feature-config.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";

function formatIn(timeZone: string | undefined): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", {
      timeZone,
      weekday: "long",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
      hourCycle: "h23",
      timeZoneName: "longOffset",
    });
  } catch {
    throw new Error(`There is no time zone "${timeZone}". Use a name such as "Europe/Paris".`);
  }
}

function now(timeZone: string | undefined): { time: string; weekday?: string; timeZone: string } {
  const format = formatIn(timeZone);
  const parts = Object.fromEntries(format.formatToParts().map(({ type, value }) => [type, value]));
  const { year, month, day, hour, minute, second, weekday, timeZoneName } = parts;
  const time = `${year}-${month}-${day}T${hour}:${minute}:${second}${timeZoneName?.slice("GMT".length) || "+00:00"}`;
  return { time, weekday, timeZone: timeZone ?? format.resolvedOptions().timeZone };
}

export const createFeature: CreateFeature<{ current_time: BuiltInOptions }> = (config, { env }) => ({
  tools: [
    handmade({
      ...fillIn(config, env, "toolOptions").current_time,
      name: "current_time",
      description: "Get the current time, today's date and the day of the week.",
      inputSchema: takes(
        {},
        { timeZone: { type: "string", description: 'Such as "Europe/Paris". Defaults to the server\'s.' } },
      ),
      idempotent: true,
      execute: ({ timeZone }) => now(timeZone || undefined),
    }),
  ],
});
