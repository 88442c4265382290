import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { listening } from "../../mcp-client/support.mjs";
import {
  button,
  choose,
  eventually,
  expectAccessible,
  inBrowser,
  messageBox,
  NARROW,
  openPage,
  PHONE,
  say,
  see,
} from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { until } from "../../support/process.mjs";
import { write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk } from "../desk.mjs";

const SETTINGS = `profiles: { careful: { model: local/large } }
limits: { uploadBytes: 200000 }
ui: { greeting: Welcome in, prompts: [Opening hours] }
`;
const RICH =
  "# Title\n\n| A | B |\n|---|--:|\n| 1 | 2 |\n\n- [ ] one\n\n- [x] two\n\n- \\[ ] plain\n\n```js\nconst a = 1;\n\nlet b;\n```\n\nAT&amp;T **end**";

inBrowser("the chat", () => {
  let desk;
  let server;
  const nextAnswer = () => until("the model to be asked", () => desk.open.shift());
  const turns = (page) => page.locator(".turn").allInnerTexts();
  const idOf = (page) => page.url().split("/").at(-1);

  beforeAll(async () => {
    desk = await buildDesk(SETTINGS, {
      "knowledge/hours.md": "# Hours\n\nWe open at nine.",
      "subagents/aide/instructions.md": "Help.",
      "subagents/aide/Agent.yaml": "description: Helps.",
      "subagents/aide/tools/count.ts": "/** @AITool Counts. */\nexport const countStock = () => 7;",
    });
    server = await serve(desk.folder);
  });

  test("starts from a suggested prompt, and the session has an address", async () => {
    const page = await openPage(server.url);
    await see(page, "Welcome in");
    await expectAccessible(page);
    await button(page, "Opening hours").click();
    await see(page, "You said: Opening hours");
    await messageBox(page).fill("half a thought");
    await page.reload();
    await see(page, "You said: Opening hours");
    expect(await messageBox(page).inputValue()).toBe("half a thought");
    await page.goto(`${server.url}/#/sessions/none`);
    await see(page, "This chat does not exist");
  });

  test("streams Markdown that ends up as it would if it came at once, across a reload", async () => {
    const page = await openPage(server.url, { permissions: ["clipboard-read", "clipboard-write"] });
    await say(page, "slowly");
    const answer = await nextAnswer();
    answer.think("Let me see");
    answer.write("First words\n\n");
    await see(page, "First words");
    await page.reload();
    await see(page, "First words");
    for (const character of RICH) {
      answer.write(character);
      await page.evaluate(() => new Promise(requestAnimationFrame));
    }
    await see(page, "AT&T end");
    const drawn = () => page.locator(".markdown").evaluate((all) => all.innerHTML.replace(/<\/?span[^>]*>/g, ""));
    const streamed = await drawn();
    answer.end();
    await button(page, "Copy answer").waitFor();
    expect(await drawn()).toBe(streamed);
    expect(await page.getByRole("cell").allInnerTexts()).toEqual(["1", "2"]);
    for (const name of ["To do", "Done"]) expect(await page.getByRole("img", { name }).count()).toBe(1);
    expect(await page.getByRole("listitem").filter({ hasText: "[" }).allInnerTexts()).toEqual(["[ ] plain"]);
    await page.locator(".hljs-keyword").first().waitFor();
    await button(page, "Copy code").click();
    await button(page, "Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("const a = 1;\n\nlet b;");
    expect(await page.getByText("Let me see").count()).toBe(0);
    await page.getByText("Reasoning").click();
    await see(page, "Let me see");
    await expectAccessible(page);
  });

  test("says when the server is gone, keeps what was typed, and rejoins the run", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, "slowly");
    (await nextAnswer()).write("A lost attempt");
    await see(page, "A lost attempt");
    await server.kill();
    await see(page, "The connection is lost");
    await messageBox(page).fill("typed meanwhile");
    await button(page, "Send").click();
    await see(page, "Your message may not have arrived");
    await expectAccessible(page);
    server = await serve(desk.folder, { PORT: new URL(server.url).port });
    const answer = await nextAnswer();
    answer.write("The second attempt");
    await see(page, "The second attempt");
    expect((await turns(page))[0]).not.toContain("lost attempt");
    answer.end();
    await button(page, "Copy answer").waitFor();
    expect(await page.getByText("The connection is lost").count()).toBe(0);
    expect(await messageBox(page).inputValue()).toBe("typed meanwhile");
  });

  test("shows progress, steers, queues and stops", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, calling(["hold", { file: "go" }]));
    await see(page, "still looking");
    await say(page, "slowly");
    await see(page, "Will be read at the next step");
    await server.run("echo from the queue", { sessionId: idOf(page), background: true });
    write(desk.folder, { go: "" });
    (await nextAnswer()).write("Steered");
    await see(page, "Steered");
    await see(page, "Queued");
    await eventually(() => page.locator(".turn").getByText("slowly", { exact: true }).count()).toBe(1);
    await button(page, "Stop").click();
    await see(page.locator(".turn").first(), "Stopped");
    await see(page.locator(".markdown"), "from the queue");
  });

  test("a failed run says why after a reload, and can be tried again", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, "fail");
    await see(page, "the model is unwell");
    await page.reload();
    await see(page, "the model is unwell");
    await expectAccessible(page);
    await button(page, "Try again").click();
    await eventually(() => page.getByText("the model is unwell").count()).toBe(2);
  });

  test("edit, retry and branch go on in a copy, and leave the original alone", async () => {
    for (const text of ["one", "two"]) await server.run(text, { sessionId: "a/b %25 ü" });
    const original = `${server.url}/#/sessions/${encodeURIComponent("a/b %25 ü")}`;
    const page = await openPage(original, NARROW);
    const answers = () => page.locator(".markdown").allInnerTexts();
    await button(page, "Edit message").last().click();
    await page.getByLabel("Edited message").fill("three");
    await page.keyboard.press("Enter");
    await eventually(answers).toEqual(["You said: one", "You said: three"]);
    await button(page, "Branch from here").first().click();
    await eventually(answers).toEqual(["You said: one"]);
    const [branch, asked] = [page.url(), desk.model.requests.length];
    await button(page, "Retry").click();
    await eventually(() => desk.model.requests.length).toBe(asked + 1);
    expect(desk.model.requests.at(-1).messages.map(({ role }) => role)).toEqual(["system", "user"]);
    await eventually(() => page.url()).not.toBe(branch);
    await page.goto(original);
    await eventually(answers).toEqual(["You said: one", "You said: two"]);
  });

  test("shows subagents' calls, sources and files", async () => {
    const page = await openPage(server.url, NARROW);
    const task = calling(["countStock"]);
    const file = { name: "list.csv", mediaType: "text/csv", data: "a,b" };
    await say(page, calling(["delegate_to_aide", { task }], ["search_knowledge", { query: "open" }], ["attach", file]));
    await page.getByText("1 source").click();
    await page.locator(".sources").getByText("hours.md").click();
    await see(page.locator(".sources"), "We open at nine.");
    await page.locator(".inner-calls").getByText("countStock").click();
    await see(page.locator(".inner-calls"), "7");
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByTitle("Download list.csv").click()]);
    expect(fs.readFileSync(await download.path(), "utf8")).toBe("a,b");
    await expectAccessible(page);
  });

  test("takes files by picking, dropping and pasting, and refuses one that is too large", async () => {
    const page = await openPage(server.url, NARROW);
    const hand = (type, name) =>
      messageBox(page).evaluate(
        (box, [type, name]) => {
          const data = new DataTransfer();
          data.items.add(new File([`in ${name}`], name, { type: "text/plain" }));
          const details = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
          box.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, details));
        },
        [type, name],
      );
    await hand("drop", "dropped.txt");
    await hand("paste", "pasted.txt");
    await page
      .locator("[type=file]")
      .setInputFiles({ name: "huge.txt", mimeType: "text/plain", buffer: Buffer.alloc(200_001) });
    await see(page, /huge.txt was not attached.*larger than/);
    await expectAccessible(page);
    await button(page, "Remove huge.txt").click();
    await say(page, "Read these");
    await button(page, "Copy answer").waitFor();
    expect(JSON.stringify(desk.model.requests.at(-1))).toMatch(/(?=.*in dropped.txt)(?=.*in pasted.txt)/);
  });

  test("completes commands, follows them to other sessions, and picks a profile", async () => {
    const page = await openPage(server.url);
    await choose(page, "Model profile", "careful");
    await button(page, "Model profile: careful").waitFor();
    await say(page, "hello");
    await see(page, "You said: hello");
    expect(desk.model.requests.at(-1).model).toBe("large");
    await messageBox(page).fill("/");
    await page.getByRole("option", { name: /\/export/ }).waitFor();
    await expectAccessible(page);
    await page.keyboard.type("fo");
    await page.keyboard.press("Enter");
    await page.keyboard.type("copy");
    await page.keyboard.press("Enter");
    await eventually(() => idOf(page)).toBe("copy");
    const [download] = await Promise.all([page.waitForEvent("download"), say(page, "/export")]);
    expect(download.suggestedFilename()).toBe("copy.md");
    await messageBox(page).fill("/hlep");
    await page.keyboard.press("Enter");
    await see(page, "There is no command /hlep");
    await say(page, "/new");
    await see(page, "Welcome in");
  });

  test("the sidebar searches, renames, pins, exports and deletes, on a phone too", async () => {
    await server.run("About zebras", { sessionId: "zebras" });
    const page = await openPage(`${server.url}/#/sessions/zebras`, PHONE);
    await see(page, "You said: About zebras");
    await expectAccessible(page);
    await button(page, "Open the menu").click();
    await page.getByLabel("Search chats").fill("zebras");
    await eventually(() => page.locator(".session").count()).toBe(1);
    await choose(page, "Actions for About zebras", "Rename");
    await page.getByLabel("Title").fill("Stripes");
    await expectAccessible(page);
    await page.keyboard.press("Enter");
    await choose(page, "Actions for Stripes", "Pin");
    await see(page.getByRole("list", { name: "Pinned" }), "Stripes");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      choose(page, "Actions for Stripes", "Export as Markdown"),
    ]);
    expect(fs.readFileSync(await download.path(), "utf8")).toContain("You said: About zebras");
    await choose(page, "Actions for Stripes", "Delete");
    await button(page, "Delete").click();
    await see(page, "Welcome in");
    expect((await server.api("/api/sessions/zebras")).status).toBe(404);
  });

  test("works by keyboard alone, and remembers the theme", async () => {
    const page = await openPage(`${server.url}/#/inbox`);
    await button(page, "Local user: theme and sign-in").focus();
    await page.keyboard.press("Enter");
    await page.locator("[role=menu]:focus").waitFor();
    await expectAccessible(page);
    await page.keyboard.press("End");
    await see(page.locator("[data-highlighted]"), "Dark");
    await page.keyboard.press("Enter");
    await page.locator(".user:focus").waitFor();
    await page.reload();
    await see(page, "Inbox");
    expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await page.locator("textarea:focus").waitFor();
    await page.keyboard.type("by keyboard");
    await page.keyboard.press("Enter");
    await see(page, "You said: by keyboard");
  });

  test("opens a long session at its end, and loads the rest on the way up", async () => {
    for (let turn = 0; turn < 60; turn++) await server.run(`turn ${turn}.`, { sessionId: "long" });
    const page = await openPage(`${server.url}/#/sessions/long`, NARROW);
    await see(page, "You said: turn 59.");
    expect(await page.locator(".turn").count()).toBeLessThan(60);
    await eventually(() =>
      page.locator(".scroller").evaluate((all) => {
        all.scrollBy(0, -1e6);
        return all.querySelectorAll(".turn").length;
      }),
    ).toBe(60);
    await button(page, "Go to the end").click();
    await button(page, "Go to the end").waitFor({ state: "detached" });
  });

  test("text from the model, tools and users stays text", async () => {
    const fetched = [];
    const other = await listening((request, response) => response.end(`${fetched.push(request.url)}`));
    const markup = `<img src="${other.url}/tag" onerror="window.ran=1"><script>window.ran=1</script>`;
    const links = [
      "javascript:window.ran=1",
      "JaVa&#115;cript:window.ran=1",
      "data:text/html,x",
      "//localhost/x",
      "auth/sign-out",
    ];
    const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.ran=1"><image href="${other.url}/svg"/></svg>`;
    const page = await openPage(server.url, NARROW);
    await say(
      page,
      `echo ${markup}\n\n![pixel](${other.url}/pixel) ${links.map((link) => `[link](${link})`).join(" ")}\n\n\`\`\`html\n${markup}\n\`\`\``,
    );
    await button(page, "Copy answer").waitFor();
    await say(
      page,
      calling(["echo", { text: markup }], ["attach", { name: "<b>.svg", mediaType: "image/svg+xml", data: svg }]),
    );
    await see(page, "Results:");
    await page.locator(".tool summary").first().click();
    await eventually(() => page.locator(".file img").evaluate((image) => image.naturalWidth)).toBe(9);
    await say(
      page,
      `echo ${"> ".repeat(5000)}deep\n\n${"*a **b ".repeat(3000)}c${" b** a*".repeat(3000)}\n\n${"[".repeat(20_000)}\n\nstill here`,
    );
    await see(page.locator(".markdown"), "still here");
    expect(
      await page
        .locator("main a:not([aria-label=Timeline])")
        .evaluateAll((all) => all.map(({ href }) => href).filter((href) => !/\/(tag|pixel)$/.test(href))),
    ).toEqual([]);
    expect(await page.locator("main :is(script, img:not([src^=data]))").count()).toBe(0);
    expect([await page.evaluate(() => window.ran), fetched]).toEqual([undefined, []]);
  });

  test("a linked image leads to the link, and not to the image", async () => {
    const page = await openPage(server.url, NARROW);
    await say(page, "echo [![build](https://example.com/badge.svg)](https://example.com/builds)");
    await button(page, "Copy answer").waitFor();
    const addresses = await page.locator(".markdown a").evaluateAll((all) => all.map(({ href }) => href));
    expect(addresses).toEqual(["https://example.com/builds"]);
  });

  test("a long file name stays on a phone's screen", async () => {
    const files = [{ name: `${"report-".repeat(20)}.txt`, mediaType: "text/plain", data: "aGk=" }];
    const { sessionId } = (await server.api("/api/runs", { body: { input: "hi", files } })).body;
    const page = await openPage(`${server.url}/#/sessions/${sessionId}`, PHONE);
    expect((await page.locator(".file").boundingBox()).x).toBeGreaterThanOrEqual(0);
  });
});
