import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { build, cli } from "../support/process.mjs";
import { project } from "../support/project.mjs";
import { code, prompt } from "./files.mjs";

const DAILY = "0 7 * * *";

test("every mistake is a build error with its line", async () => {
  const cases = {
    "minute.md": [prompt("61 * * * *"), 2, "Invalid value for minute"],
    "short.md": [prompt("0 7 * *"), 2, "five fields"],
    "never.md": [prompt("0 0 30 2 *"), 2, "never comes"],
    "date.md": [prompt("2030-01-01T00:00:00"), 2, "five fields"],
    "zone.md": [prompt(DAILY, "timezone: Europe/Berlim"), 3, "time zone"],
    "abbreviation.md": [prompt(DAILY, "timezone: BST"), 3, "time zone"],
    "key.md": [prompt(DAILY, "timeZone: UTC"), 3, 'Did you mean "timezone"'],
    "window.md": [prompt(DAILY, "catchUp: 5"), 3, "duration"],
    "gateway.md": [prompt(DAILY, "deliver: { gateway: slack, thread: C1 }"), 3, "names no file in gateways/"],
    "empty.md": [prompt(DAILY, "", ""), 5, "no prompt"],
    "bare.md": ["Sum up.", 1, "front matter"],
    "timeless.md": ["---\n---\nSum up.", 1, '"cron" must be given'],
    "cron.ts": [code("0 25 * * *", ""), 3, "Invalid value for hour"],
    "place.ts": [code(DAILY, "", 'export const timezone = "Mars/Base";'), 4, "time zone"],
    "slip.ts": [code(DAILY, "", 'export const timeZone = "UTC";'), 4, 'Did you mean "timezone"'],
    "computed.ts": [code(DAILY, "", "export const timezone = process.env.TZ;"), 4, "literal"],
    "listed.ts": [code(DAILY, "", 'const zone = "UTC"; export const timezone = `${zone}`;'), 4, "literal"],
    "unknown.md": [prompt(DAILY, "tool: clos", ""), 3, 'Did you mean "close"'],
    "wrong.md": [prompt(DAILY, "tool: close\narguments: { days: many }", ""), 4, '"days" must be of type number'],
    "lacking.md": [prompt(DAILY, "tool: close", ""), 3, '"days" is required'],
    "both.md": [prompt(DAILY, "tool: close\narguments: { days: 1 }"), 6, "both"],
    "loose.md": [prompt(DAILY, "arguments: { days: 1 }"), 3, "are for a tool"],
    "role.md": [prompt(DAILY, "tool: audit", ""), 3, "needs one of the roles clerk"],
    "idle.ts": [`export const cron = "${DAILY}";`, 1, "default export"],
  };
  const files = Object.entries(cases).map(([name, [text]]) => [`schedules/${name}`, text]);
  files.push([
    "tools/all.ts",
    `/** @AITool Closes. */
export const close = (days: number) => days;
/**
 * @AITool Audits.
 * @roles clerk
 */
export const audit = () => 1;`,
  ]);
  const { diagnostics } = (await cli(project(Object.fromEntries(files)), ["build", "--json"])).json;
  for (const [name, [, line, words]] of Object.entries(cases)) {
    expect(
      diagnostics.filter(({ file }) => file === `schedules/${name}`),
      name,
    ).toMatchObject([{ severity: "error", line, message: expect.stringContaining(words) }]);
  }
});

test("files as people save them are read alike", async () => {
  const folder = project({
    "Schedules/A.MD":
      '\ufeff\r\n---\r\ncron: "*/5 7 * * 1-5"  # early\r\ntimezone: Europe/Berlin\r\n---\r\nSum up.\r\n',
    "Schedules/b.md": "<!-- The digest -->\n---\ncron: */5  7 * * 1-5 # early\ntimezone: Europe/Berlin\n---\nSum up.",
    "Schedules/c.ts":
      "\ufeff// export const cron = \"0 0 * * *\";\r\nexport const cron: string = '*/5 7 * * 1-5'\r\nexport const timezone = `Europe/Berlin` as const\r\nexport const roles = [\r\n  'a', // why\r\n]\r\nfunction work() {}\r\nexport { work as default }\r\n",
    "Schedules/d.mjs":
      'export const size = 1, timezone = "Europe/Berlin";\nconst when = "*/5 7 * * 1-5";\nexport { when as cron };\nexport default () => {};',
    "Schedules/README.md": "About these.",
    "Schedules/shared/helper.ts": "export const one = 1;",
  });
  const { schedules } = (await cli(folder, ["schedules", "list", "--json"])).json;
  expect(schedules).toMatchObject(
    [..."abcd"].map((name) => ({ name, cron: "*/5 7 * * 1-5", timezone: "Europe/Berlin" })),
  );
});

test("a project pays only once it has a schedule, which add makes", async () => {
  const folder = await build(project());
  expect(fs.existsSync(path.join(folder, ".build/app/runtime/schedules.mjs"))).toBe(false);
  expect((await cli(folder, ["schedules"])).stderr).toContain("Nothing is scheduled");
  await cli(folder, ["add", "schedule", "digest"]);
  const ran = await cli(folder, ["schedules", "run", "digest", "--due-at", "2020-01-31T09:00:00Z", "--json"]);
  expect(ran.json.status).toBe("completed");
  expect(fs.existsSync(path.join(folder, ".build/local-development/app/runtime/schedules.mjs"))).toBe(true);
  expect((await cli(folder, ["schedules", "history", "digest"])).stdout).toMatch(
    /2020-01-31T09:00.* completed \(manual\)/,
  );
  expect(await cli(folder, ["schedules", "run", "digets"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"digest"'),
  });
});
