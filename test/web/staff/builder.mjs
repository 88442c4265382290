import { beforeAll, expect, test } from "vitest";
import {
  button,
  eventually,
  expectAccessible,
  inBrowser,
  NARROW,
  openPage,
  PHONE,
  say,
  see,
} from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { CLI, startNode, until } from "../../support/process.mjs";
import { linesOf, project, write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk } from "../desk.mjs";

const HOSTILE = "<img src=x onerror=alert(1)>";

inBrowser("the builder's pages", () => {
  let server, folder;
  beforeAll(async () => {
    ({ folder } = await buildDesk());
    server = await serve(folder);
  });

  test("lead from an answer to its timeline and its request, all as text", async () => {
    const page = await openPage(server.url);
    await say(page, calling(["echo", { text: HOSTILE }]));
    await page.getByRole("link", { name: "Timeline" }).click();
    await page.locator("summary", { hasText: "local/m" }).last().click();
    await button(page, "Show the request").click();
    await see(page, "Exactly as sent.");
    await see(page.locator(".request"), HOSTILE);
    expect(await page.locator("main img").count()).toBe(0);
    await see(page.locator(".tiles"), /^unknown$/);
    await expectAccessible(page);
  });

  test("list failed runs, and chart usage, on a phone too", async () => {
    await server.run("fail");
    await server.run(calling(["echo", { text: "hi" }]));
    const page = await openPage(`${server.url}/#/runs`, PHONE);
    await button(page, "Failed").click();
    await eventually(() => page.locator(".run .asked").allTextContents()).toEqual(["fail"]);
    await expectAccessible(page);
    await page.goto(`${server.url}/#/usage`);
    await see(page, "The cost is unknown");
    await button(page, "By tool").click();
    await page.getByRole("rowheader", { name: "echo" }).waitFor();
    await eventually(() => page.locator("canvas").count()).toBe(4);
    await expectAccessible(page);
  });

  test("ask for approval in the playground before the tool runs", async () => {
    const page = await openPage(`${server.url}/#/playground/refund`, NARROW);
    await page.getByLabel("amount").fill("250");
    await page.getByLabel("reason").selectOption("late");
    await button(page, "Run").click();
    await see(page, "This call needs approval");
    await expectAccessible(page);
    expect(linesOf(folder, "refunds.txt")).toEqual([]);
    await button(page, "Approve and run").click();
    await see(page, "refunded 250");
    expect(linesOf(folder, "refunds.txt")).toHaveLength(1);
  });

  test("show a build's errors under dev, until they are fixed", async () => {
    const tool = (body) => ({ "tools/a.ts": `/** @AITool Counts. */\nexport const count = () => ${body};\n` });
    const own = project(tool("1"));
    const dev = startNode([CLI, "dev", "--port", "0"], { cwd: own });
    const page = await openPage(
      await until("dev to listen", () => /http:\/\/[\d.]+:\d+/.exec(dev.stderr)?.[0]),
      NARROW,
    );
    write(own, tool("("));
    await see(page.getByRole("alert"), "tools/a.ts:");
    await expectAccessible(page);
    write(own, tool("2"));
    await page.getByText("The build failed.").waitFor({ state: "detached" });
  });
});
