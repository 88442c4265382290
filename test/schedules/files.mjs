import { until } from "../support/process.mjs";

export const EACH_SECOND = "* * * * * *";

export const prompt = (cron, more = "", text = "Sum up.") => `---\ncron: "${cron}"\n${more}\n---\n${text}\n`;

export const code = (cron, body, more = "") => `import fs from "node:fs";
import type { ScheduleContext } from "agentfold";
export const cron = "${cron}";
${more}
const note = (line: string, file = "notes.txt") => fs.appendFileSync(file, line + "\\n");
export default async ({ agent, dueAt, signal }: ScheduleContext) => {
  ${body}
};
`;

/** Resolves to the newest firing at `route` that has this status. */
export const reached = (server, route, status, options) =>
  until(`${route} to have a firing that is ${status}`, async () =>
    (await server.api(`/api/${route}/history`, options)).body.firings.find((each) => each.status === status),
  );
