import { AssertionError } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import type { Firing, ScheduleInfo } from "../core/api/schedule.ts";
import { AgentfoldError } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { AT_THIS_MACHINE } from "../runtime/access/rules.ts";
import type { Sandbox } from "./sandbox.ts";

const POLL_MS = 10;

/** Fires a schedule as an operator would. Resolves to the id of its run, if it has one. */
export async function runSchedule(sandbox: Sandbox, name: string, dueAt?: Date | string): Promise<string | undefined> {
  const handler = (await sandbox.agent).handler({ authenticate: () => AT_THIS_MACHINE });
  async function ask<Answer>(route: string, body?: object): Promise<Answer> {
    const init = body && { method: "POST", body: JSON.stringify(body) };
    const response = await handler(new Request(`http://localhost/api/schedules${route}`, init));
    const { error, ...answer } = (await response.json()) as { error?: { code: string; message: string } };
    if (error) throw new AgentfoldError(error.code, error.message);
    return answer as Answer;
  }
  const { schedules } = await ask<{ schedules: ScheduleInfo[] }>("").catch(() => ({ schedules: [] }));
  const names = schedules.map((each) => each.name);
  if (!names.includes(name))
    throw new AgentfoldError("invalid-test", `There is no schedule "${name}".${didYouMean(name, names)}`);
  let firing = await ask<Firing>(`/${name}/run`, { dueAt });
  while (!firing.run && ["queued", "running"].includes(firing.status)) {
    await sleep(POLL_MS);
    const { id } = firing;
    firing = (await ask<{ firings: Firing[] }>(`/${name}/history`)).firings.find((each) => each.id === id) ?? firing;
  }
  if (firing.run || firing.status === "completed") return firing.run?.runId;
  throw new AssertionError({ message: `The schedule ${name} ${firing.status}: ${firing.reason}` });
}
