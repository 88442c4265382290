// The folders of examples/, as `new` gives them out from the packed package.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { button, eventually, expectAccessible, inBrowser, openPage, say, see } from "../support/browser.mjs";
import { pack, packed, scaffold, typeCheck, wordsOf } from "../support/packed.mjs";
import { startNode, until } from "../support/process.mjs";
import { read, write } from "../support/project.mjs";
import { hasPandas } from "../support/sandbox.mjs";

const TEMPLATES = {
  minimal: {},
  research: {},
  ...(hasPandas && { analyst: {} }),
  mcp: {},
  invoices: {},
  support: {
    mistake: ["database/orders.ts", "(:isStaff OR", "(:isStaff OR 1 OR"],
    caughtBy: "hides another customer's order",
  },
  repository: {
    mistake: ["repository.ts", ".includes(name) ? real : undefined", ".includes(name) ? real : real"],
    caughtBy: "reads no untracked file",
  },
  app: {
    agent: "assistant",
    mistake: ["assistant/tools/tasks.ts", /user\.id/g, '"everyone"'],
    caughtBy: "keeps accounts apart",
  },
};

beforeAll(pack);

describe.each(Object.entries(TEMPLATES))("the %s template", (template, { agent = ".", mistake, caughtBy }) => {
  let folder;
  let advice;
  const own = (...args) => packed(folder, ...args, "--project", agent);

  beforeAll(async () => {
    ({ folder, advice } = await scaffold(template));
    const env = { PATH: process.env.PATH };
    for (const args of [["init"], ["add", "."]]) execFileSync("git", args, { cwd: folder, env, stdio: "pipe" });
  });

  test("works as its advice says, and passes its tests and the type check", async () => {
    const trial = await packed(folder, ...wordsOf(/agentfold (invoke .*)/.exec(advice)[1]), "--json");
    expect(trial.json).toMatchObject({ status: "completed", toolCalls: [{ status: "ok" }] });
    // Its server imports the build.
    if (template === "app") await own("build");
    expect(await typeCheck(folder)).toMatchObject({ code: 0, stdout: "" });
    expect(await own("test")).toMatchObject({ code: 0, stderr: "" });
    const pages = [...read(folder, "AGENTS.md").matchAll(/`([a-z-]+\.md)`(?! is)/g)].map(
      ([, page]) => `node_modules/agentfold/docs/${page}`,
    );
    const schema = /schema=(.*)/.exec(read(folder, `${agent}/Agent.yaml`))[1];
    for (const file of [...pages, `${agent}/${schema}`, `${agent}/.env.example`, ".gitignore"])
      expect(fs.existsSync(path.join(folder, file)), file).toBe(true);
  }, 300_000);

  if (template === "app")
    inBrowser("in a browser", () =>
      test("signs in, adds a task, and confirms its deletion after a reload", async () => {
        await own("build");
        const server = startNode(["--import", "tsx", "server.ts"], { cwd: folder, env: { PORT: "0" } });
        const page = await openPage(await until("the app", () => /http:\S+(?=\n)/.exec(server.stdout)?.[0]));
        await page.getByLabel("Account").fill("account-1");
        await page.getByLabel("Password").fill("long enough");
        await button(page, "Create the account").click();
        const tasks = () => page.getByRole("listitem").allTextContents();
        await say(page, 'addTask title="<b>Renew</b>"');
        await eventually(tasks).toEqual(["<b>Renew</b>"]);
        await say(page, "deleteTask id=1");
        await see(page, "Delete “<b>Renew</b>”?");
        await page.reload();
        await button(page, "Delete").waitFor();
        await expectAccessible(page);
        await button(page, "Delete").click();
        await eventually(tasks).toEqual([]);
        expect(await server.kill("SIGTERM")).toBe(0);
      }, 300_000),
    );

  if (mistake)
    test("has guards that pass with no key and fail after a mistake, and valid evals for a real model", async () => {
      const [file, right, wrong] = mistake;
      const failed = async (...flags) => {
        const { cases } = (await own("eval", "guards", "--json", ...flags)).json.models[0];
        return cases.flatMap(({ name, trials: [{ status }] }) => (status === "passed" ? [] : `${name}: ${status}`));
      };
      expect(await failed()).toEqual([]);
      // It gets this far only if all that the file names exists.
      expect((await own("eval", "conversations")).stderr).toContain("the mock cannot be one");
      write(folder, { [file]: read(folder, file).replace(right, wrong) });
      expect(await failed("--grep", caughtBy)).toEqual([`${caughtBy}: failed`]);
    }, 300_000);
});
