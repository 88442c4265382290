import type { Figures } from "../../core/api/observing.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { columnsFor, formatCount, formatOwner } from "../../core/text/figures.ts";
import { readStats } from "../../engine/stats.ts";
import type { Reach } from "../../runtime/access/rules.ts";
import { print, printJson, printTable, tell } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { withStore } from "../stored.ts";
import { EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

const BAR = 20;

function printFigures(heading: [string, string], rows: (Figures & { name: string })[], hasTokens = true): void {
  const columns = columnsFor(rows, hasTokens);
  const most = Math.max(...rows.filter(({ name }) => name !== "total").map(({ count }) => count), 1);
  const barOf = ({ name, count }: (typeof rows)[number]): string =>
    name === "total" ? "" : "▇".repeat(Math.ceil((BAR * count) / most));
  printTable([
    [...heading, ...columns.map(([title]) => title.toUpperCase()), ""],
    ...rows.map((row) => [row.name, formatCount(row.count), ...columns.map(([, format]) => format(row)), barOf(row)]),
  ]);
}

export const verb: Verb = {
  usage: ["stats [--last 7d] [--tenant TENANT]"],
  about: "Shows runs, errors, latency, tokens and cost: over time, and by model, tool and user.",
  flags: {
    last: { value: "DURATION", help: "Such as 24h or 30d. Up to 3d it is shown by the hour. Default: 7d" },
    tenant: { value: "TENANT", help: "Only this tenant's runs" },
    ...JSON_FLAG,
  },
  async run(command) {
    expectWords(command.words);
    const tenant = command.flag("tenant");
    const reach: Reach = tenant === undefined ? { of: "all" } : { of: "tenant", tenant };
    const stats = await withStore(projectSetupOf(command), (store) =>
      readStats(store, reach, command.flag("last")),
    ).catch((error: unknown) => {
      throw isAgentfoldError(error) && error.code === "invalid-request" ? usageError(error.message) : error;
    });
    const { interval, times, series, total, models, tools, users, feedback } = stats;
    if (command.has("json")) printJson(stats);
    else if (!total.count) tell("No run has ended in this period.");
    else {
      const nameOf = (time = ""): string => time.slice(0, interval === "day" ? 10 : 16).replace("T", " ");
      const overTime = series.flatMap((row, index) => (row.count ? [{ ...row, name: nameOf(times[index]) }] : []));
      printFigures([`${interval.toUpperCase()} (UTC)`, "RUNS"], [...overTime, { ...total, name: "total" }]);
      const named = users.rows.map((row) => ({ ...row, name: formatOwner(row.name, row.displayName) }));
      for (const [title, unit, { rows, isCut }] of [
        ["MODEL", "CALLS", models],
        ["TOOL", "CALLS", tools],
        ["USER", "RUNS", { ...users, rows: named }],
      ] as const) {
        if (!rows.length) continue;
        print("");
        printFigures([isCut ? `${title} (TOP ${rows.length})` : title, unit], rows, title !== "TOOL");
      }
      if (feedback.up + feedback.down)
        print(`\nFeedback: ${formatCount(feedback.up)} up, ${formatCount(feedback.down)} down`);
      if (total.unpriced)
        tell(`\nThe cost of ${formatCount(total.unpriced)} model calls is unknown. See "prices" in Agent.yaml.`);
    }
    return EXIT.done;
  },
};
