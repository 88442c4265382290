import type { ScheduleContext } from "agentfold";
import type { Services } from "../services.ts";

export const cron = "0 7 * * *";
export const catchUp = "12h";
// To post it, run "agentfold add gateway slack" and name a channel:
// export const deliver = { gateway: "slack", thread: "${env.DIGEST_CHANNEL}" };

const DAY = 24 * 60 * 60 * 1000;
const MOST = 200;

export default async function digest({ agent, dueAt, services }: ScheduleContext<Services>) {
  // git counts in seconds and includes both ends, so this puts each commit in one digest.
  const since = new Date(dueAt.getTime() - DAY + 1000);
  const commits = await services.repository.commits({ since, until: dueAt }, MOST + 1);
  // A quiet day costs no tokens.
  if (!commits.length) return;
  const lines = commits.slice(0, MOST).map(({ id, author, subject }) => `${id} ${subject} (${author})`);
  if (commits.length > MOST) lines.push("There were more. Say that the digest covers only the latest.");
  return agent.run(
    `Write the team's digest of the last day, by theme, in at most ten lines. Ask the historian about any commit whose subject says too little.\n\n${lines.join("\n")}`,
  );
}
