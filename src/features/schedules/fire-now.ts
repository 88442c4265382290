import { setTimeout as sleep } from "node:timers/promises";
import type { Firing } from "../../core/api/schedule.ts";

interface Client {
  runSchedule(name: string, options: { dueAt?: Date | string }): Promise<Firing>;
  scheduleHistory(name: string): Promise<Firing[]>;
}

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [10, 200];

/** Resolves once the firing has a run to wait for, or has ended. Until then it may be a function in another process. */
export async function fireNow(client: Client, name: string, dueAt?: Date | string): Promise<Firing> {
  let firing = await client.runSchedule(name, { dueAt });
  const { id } = firing;
  for (let pause = FIRST_PAUSE_MS; !firing.run && ["queued", "running"].includes(firing.status); pause *= 2) {
    await sleep(Math.min(pause, LONGEST_PAUSE_MS));
    firing = (await client.scheduleHistory(name)).find((each) => each.id === id) ?? firing;
  }
  return firing;
}
