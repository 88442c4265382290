import { once } from "node:events";
import http from "node:http";
import { beforeAll, expect, test } from "vitest";
import { createTokens } from "../../server/shop.mjs";
import { button, eventually, expectAccessible, inBrowser, openPage, PHONE, say, see } from "../../support/browser.mjs";
import { scriptedModel } from "../../support/model.mjs";
import { build } from "../../support/process.mjs";
import { cleanUp, project } from "../../support/project.mjs";
import { serve } from "../../support/server.mjs";
import { signedIn } from "../desk.mjs";

const SUMMARY = "Order A-1001 arrived with a bent <b>wheel</b>. The customer wants a new one before Saturday.";
const HELP = "I would like to talk to a person.";

const replyBox = (page) => page.getByRole("textbox", { name: "Reply" });

inBrowser("a handover", () => {
  let server, users, site;

  beforeAll(async () => {
    const shop = http.createServer((_request, response) => {
      response.setHeader("content-type", "text/html");
      response.end(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Shop</title>
        <script src="${server.url}/widget.js" async></script>`);
    });
    await once(shop.listen(0, "127.0.0.1"), "listening");
    cleanUp(() => shop.close().closeAllConnections());
    site = `http://localhost:${shop.address().port}`;
    const model = await scriptedModel(({ last }) =>
      last.content === HELP ? [["hand_over", { summary: SUMMARY }]] : `You said: ${last.content}`,
    );
    const yaml = `name: desk\n${model.yaml}tools: [hand_over]\ntoolOptions: { hand_over: { to: [helpdesk] } }
widget: { origins: ["${site}"], guests: { tools: [hand_over] } }`;
    const folder = await build(project({ "Agent.yaml": yaml }));
    users = await createTokens(folder, { ada: [], sam: ["--role", "helpdesk"], kim: ["--role", "helpdesk"] });
    server = await serve(folder);
  });

  const openQueue = (user, options) => signedIn(`${server.url}/#/handovers`, user, options);

  test("one of two members of staff takes the chat, answers and hands it back", async () => {
    const [ada, sam, kim] = await Promise.all([
      signedIn(server.url, users.ada),
      openQueue(users.sam),
      openQueue(users.kim),
    ]);
    await see(sam, "Nobody is waiting");
    expect(await ada.getByRole("link", { name: "Handovers" }).count()).toBe(0);
    await say(ada, "My wheel is bent.");
    await see(ada, "You said: My wheel is bent.");
    await say(ada, HELP);
    await see(ada, "Waiting for a person");
    await expectAccessible(ada);
    await see(sam, SUMMARY);
    await see(sam, "Waiting for under a minute");
    await expectAccessible(sam);
    for (const page of [sam, kim]) await page.getByRole("link", { name: "ada" }).click();
    await see(kim, HELP);
    await replyBox(kim).fill("Kim here");
    await kim.reload();
    await eventually(() => replyBox(kim).inputValue()).toBe("Kim here");

    // Kim's reply is on its way when Sam's arrives.
    await kim.route(/messages/, async (route) => {
      if (route.request().method() === "POST") await see(sam, "Taken by you");
      await route.continue();
    });
    await button(kim, "Send").click();
    await replyBox(sam).fill("Hello Ada, a new wheel costs 2*3*4 <i>euros</i> less.");
    await replyBox(sam).press("Enter");
    await see(kim, "That did not go through. sam has taken this session.");
    await see(kim, "sam is answering, so you cannot reply.");
    expect(await replyBox(kim).inputValue()).toBe("Kim here");
    expect(await button(kim, "Hand back").count()).toBe(0);
    await expectAccessible(kim);

    await see(ada, "sam is answering");
    await see(ada.locator(".staff-message"), "2*3*4 <i>euros</i>");
    await say(ada, "Thank you!");
    await see(sam, "Thank you!");
    await Promise.all([expectAccessible(ada), expectAccessible(sam)]);
    expect(
      await ada
        .getByText(/Kim here|You said: Thank/)
        .filter({ visible: true })
        .count(),
    ).toBe(0);

    await replyBox(sam).fill("One more thing");
    await button(sam, "Hand back").click();
    await see(sam, "Hand back without your reply?");
    await expectAccessible(sam);
    await button(sam, "Discard and hand back").click();
    await see(ada, "The assistant is answering again.");
    await see(kim, "This chat is no longer with staff");
    await see(kim, "You had not sent: Kim here");
    const asked = [];
    kim.on("request", (request) => asked.push(request.url()));
    await kim.evaluate(() => dispatchEvent(new Event("online")));
    expect(await ada.getByText("sam is answering").count()).toBe(0);
    await say(ada, "Goodbye");
    await see(ada, "You said: Goodbye");
    expect(asked.filter((url) => url.includes("/messages"))).toEqual([]);
  });

  test("a guest in the widget is answered by staff on a phone, also after a reload or while the chat is closed", async () => {
    const [guest, sam] = await Promise.all([openPage(site), openQueue(users.sam, PHONE)]);
    const frame = async () => (await guest.locator("iframe").elementHandle()).contentFrame();
    await button(guest, "Chat with desk").click();
    await say(await frame(), HELP);
    await sam.getByRole("link", { name: /^Guest/ }).click();
    await guest.reload();
    await see(await frame(), "Waiting for a person");
    await button(await frame(), "Close the chat").click();
    const mark = guest.getByTitle("New message");
    await guest.locator("button[aria-expanded=false]").waitFor();
    expect(await mark.count()).toBe(0);
    // The chat is closed, and the guest is on another page.
    await guest.goto(`${site}/wheels`);
    await replyBox(sam).fill("See https://shop.example/wheels.");
    await button(sam, "Send").click();
    await mark.waitFor();
    await expectAccessible(guest);
    await mark.click();
    expect(await mark.count()).toBe(0);
    const chat = await frame();
    await chat.locator(".staff-message a[href='https://shop.example/wheels']").waitFor();
    await say(chat, "It is about my wheel.");
    await see(sam, "It is about my wheel.");
    await expectAccessible(chat);
    await expectAccessible(sam);

    await button(chat, "New chat").click();
    await see(chat, "End the chat with staff?");
    await expectAccessible(chat);
    await button(chat, "Cancel").click();
    await see(chat, "sam is answering");
    await button(chat, "New chat").click();
    await button(chat, "End and start anew").click();
    await see(chat, "How can I help?");
    await see(sam, "This chat is no longer with staff");
  });
});
