import { beforeAll, expect, test } from "vitest";
import {
  button,
  choose,
  eventually,
  inBrowser,
  messageBox,
  NARROW,
  openPage,
  say,
  see,
} from "../../support/browser.mjs";
import { calling } from "../../support/model.mjs";
import { write } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { buildDesk } from "../desk.mjs";

inBrowser("what is typed, attached and shown", () => {
  let desk, server;
  const idOf = (page) => page.url().split("/").at(-1);
  const open = (id, options = NARROW) => openPage(`${server.url}/#/sessions/${id}`, options);
  const visit = (page, id) => page.evaluate((id) => void (location.hash = id ? `/sessions/${id}` : "/"), id);
  const said = async (id) =>
    (await server.api(`/api/sessions/${id}`)).body.messages.flatMap(({ role, text }) => (role === "user" ? text : []));
  const sessionCount = async () => (await server.api("/api/sessions")).body.sessions.length;
  const lastAsked = () => [desk.model.requests.at(-1).model, desk.model.requests.at(-1).messages.at(-1).content];

  /** The server gets each such request, and the page no answer. Resolves to a function that ends this. */
  async function loseReplies(page, address) {
    let isLosing = true;
    await page.route(address, async (route) => {
      if (!isLosing || route.request().method() !== "POST") return route.continue();
      await route.fetch();
      await route.abort();
    });
    return () => (isLosing = false);
  }

  async function inBranch(page, act) {
    const before = idOf(page);
    await act();
    await eventually(() => idOf(page)).not.toBe(before);
    await eventually(async () => (await server.api(`/api/sessions/${idOf(page)}`)).body.runs.at(-1).status).toBe(
      "completed",
    );
  }

  async function edit(page, turn, text) {
    await button(page, "Edit message").nth(turn).click();
    await page.getByLabel("Edited message").fill(text);
    await button(page, "Send as a branch").click();
  }

  beforeAll(async () => {
    desk = await buildDesk("profiles: { careful: { model: local/large } }\n");
    server = await serve(desk.folder);
  });

  test("Retry and Edit use the profile that the picker shows, and a refused edit leaves no chat", async () => {
    for (const text of ["one", "two"]) await server.run(text, { sessionId: "profile" });
    const page = await open("profile");
    await choose(page, "Model profile", "careful");
    await button(page, "Model profile: careful").waitFor();
    const count = await sessionCount();
    await edit(page, 1, "/hlep");
    await see(page, "There is no command /hlep");
    expect(await sessionCount()).toBe(count);
    await page.reload();
    expect(await page.getByLabel("Edited message").inputValue()).toBe("/hlep");
    await page.getByLabel("Edited message").fill("three");
    await inBranch(page, () => page.keyboard.press("Enter"));
    expect(lastAsked()).toEqual(["large", "three"]);
    await see(page, "You said: three");
    await inBranch(page, () => button(page, "Retry").first().click());
    expect(lastAsked()).toEqual(["large", "one"]);
    await button(page, "Model profile: careful").waitFor();
  });

  test("a failed turn is tried again in place after another profile is chosen", async () => {
    await server.run("fail", { sessionId: "failed" });
    const page = await open("failed");
    await choose(page, "Model profile", "careful");
    await button(page, "Model profile: careful").waitFor();
    await button(page, "Try again").click();
    await eventually(() => said("failed")).toEqual(["fail", "/model careful", "fail"]);
    await eventually(() => lastAsked()[0]).toBe("large");
  });

  test("an escaped command stays text, in a retry and as an answer", async () => {
    await server.run("//export it", { sessionId: "escaped" });
    const page = await open("escaped");
    await inBranch(page, () => button(page, "Retry").click());
    await see(page, "You said: /export it");
    for (const [typed, answer] of [
      ["/srv/data", "/srv/data"],
      ["//export", "/export"],
    ]) {
      await say(page, calling(["ask_user", { question: "Which folder?" }]));
      await page.getByPlaceholder("Type your answer").waitFor();
      await say(page, typed);
      await see(page, `Results: ${answer}`);
    }
  });

  test("steering shows until it is read, counts once if its reply is lost, and is part of a retry", async () => {
    const request = calling(["refund", { amount: 5, reason: "late" }]);
    await server.run(request, { sessionId: "steered" });
    const page = await open("steered");
    await button(page, "Approve").waitFor();
    const mend = await loseReplies(page, /steer$/);
    await messageBox(page).fill("and say sorry");
    await button(page, "Send").click();
    await see(page, "may not have arrived");
    mend();
    await page.reload();
    await see(page, "Will be read at the next step");
    await see(await open("steered"), "Will be read at the next step");
    await button(page, "Approve").click();
    await see(page, "You said: and say sorry");
    await button(page, "Send").click();
    await eventually(() => messageBox(page).inputValue()).toBe("");
    expect(await said("steered")).toEqual([request, "and say sorry"]);
    await button(page, "Edit message").click();
    expect(await page.getByLabel("Edited message").inputValue()).toBe(`${request}\n\nand say sorry`);
    await button(page, "Cancel").click();
    const sent = page.waitForRequest(/api\/runs$/);
    await button(page, "Retry").click();
    expect((await sent).postDataJSON().input).toBe(`${request}\n\nand say sorry`);
    await button(page, "Approve").waitFor();
  });

  test("a message whose reply is lost does not steer its own run when it is sent again", async () => {
    await server.run("one", { sessionId: "lost" });
    const page = await open("lost");
    const request = calling(["hold", { file: "go" }]);
    const mend = await loseReplies(page, /api\/runs$/);
    await messageBox(page).fill(request);
    await button(page, "Send").click();
    await eventually(() => said("lost")).toHaveLength(2);
    await page.reload();
    mend();
    await see(page, "still looking");
    await button(page, "Send").click();
    await eventually(() => messageBox(page).inputValue()).toBe("");
    write(desk.folder, { go: "" });
    await see(page, "Results: released");
    expect(await said("lost")).toEqual(["one", request]);
  });

  test("an upload goes on after a visit to another chat, and after a reload", async () => {
    await server.run("one", { sessionId: "files" });
    const page = await open("files");
    const held = [];
    await page.route(/api\/files\?/, (route) => void held.push(route));
    const attach = (name) =>
      page.locator("[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(`in ${name}`) });
    await attach("first.txt");
    await visit(page);
    await see(page, "How can I help?");
    await visit(page, "files");
    await see(page, "first.txt");
    await held[0].continue();
    await page.locator(".chip .spinner").waitFor({ state: "detached" });
    await attach("second.txt");
    await eventually(() => held.length).toBe(2);
    await page.reload();
    await eventually(() => held.length).toBe(3);
    await held[2].continue();
    await say(page, "Read these");
    await eventually(() => JSON.stringify(lastAsked())).toMatch(/in first.txt.*in second.txt/);
  });

  test("what was begun in a chat goes when the chat is deleted, here or elsewhere", async () => {
    const ids = ["here", "elsewhere", "spared"];
    for (const id of ids) await server.run(`About ${id}`, { sessionId: id });
    const page = await open("here", {});
    for (const id of ids) {
      await visit(page, id);
      await see(page, `You said: About ${id}`);
      await messageBox(page).fill(`draft ${id}.`);
      await button(page, "Edit message").click();
      await page.getByLabel("Edited message").fill(`edit ${id}.`);
    }
    await page.reload();
    await choose(page, "Actions for About here", "Delete");
    await button(page, "Delete").click();
    await page.getByRole("dialog").waitFor({ state: "detached" });
    await server.api("/api/sessions/elsewhere", { method: "DELETE" });
    await visit(page, "elsewhere");
    await see(page, "This chat does not exist");
    const stored = () =>
      page.evaluate(() =>
        Object.values(sessionStorage)
          .join()
          .match(/(draft|edit) \w+\./g)
          .sort(),
      );
    await eventually(stored).toEqual(["draft spared.", "edit spared."]);
  });

  test("a half-typed reason and answer outlast a reload and a visit to another chat", async () => {
    await server.run(calling(["refund", { amount: 5, reason: "late" }]), { sessionId: "reason" });
    await server.run(calling(["ask_user", { question: "Which size?" }]), { sessionId: "answer" });
    const page = await open("reason");
    await button(page, "Reject").click();
    await page.getByLabel("Reason (optional)").fill("too m");
    await visit(page, "answer");
    await page.getByLabel("Your answer").fill("lar");
    await page.reload();
    expect(await page.getByLabel("Your answer").inputValue()).toBe("lar");
    await visit(page, "reason");
    expect(await page.getByLabel("Reason (optional)").inputValue()).toBe("too m");
  });
});
