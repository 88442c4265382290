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
import { serve } from "../../support/server.mjs";
import { buildDesk } from "../desk.mjs";

const TOOLS = `
/** Books a room. @AITool */
export const book = (guest: string | null, nights: number | null, from: Date, until?: Date | null) => ({ guest, nights, from, until });

/** Has a long form. @AITool */
export const survey = (${Array.from({ length: 20 }, (_, index) => `answer${index}?: string`).join(", ")}) => "all noted";

/** Fails. @AITool */
export function fail(how: "object" | "cause") {
  throw how === "object" ? { code: 42, detail: "no stock" } : new Error("Not saved", { cause: new Error("disk full") });
}

/** Has rules. @AITool */
export const enrol = (/** @format email */ mail: string, /** @pattern ^A */ code: string, /** @minimum 1 */ age: number, size: number) => "ok";
`;

let server;
const leftOf = async (locator) => (await locator.boundingBox()).x;

inBrowser("what the pages draw", () => {
  beforeAll(async () => {
    server = await serve((await buildDesk("", { "tools/more.ts": TOOLS })).folder);
  });

  test("maths is drawn, by code that is fetched only then, and what is not TeX stays as written", async () => {
    const page = await openPage(server.url);
    const scripts = [];
    page.on("request", (request) => scripts.push(request.url()));
    await say(page, "echo It is $5 or $10, and 2*3*4 = 24.");
    await see(page.locator(".markdown"), "It is $5 or $10, and 2*3*4 = 24.");
    await button(page, "Copy answer").waitFor();
    expect(scripts.join()).not.toContain("temml");
    await say(page, "echo $E = mc^2$ and $\\nosuch{x}$\n\n\\[\\frac{f'(a)}{b}\\]\n\n**注意：**请");
    await page.locator(".maths msup").first().waitFor();
    await page.locator(".maths.displayed mfrac").waitFor();
    await see(page.locator(".maths"), "$\\nosuch{x}$");
    await see(page.locator(".markdown strong"), "注意：");
    expect(scripts.join()).toContain("temml");
    await expectAccessible(page);
  });

  test("an Arabic line after an English one runs from the right, and a wide table scrolls on a phone", async () => {
    const page = await openPage(server.url, PHONE);
    const row = (cell) => `|${Array(6).fill(cell).join("|")}|\n`;
    const table = row("Head") + row("-") + row("one<br>two") + row("a cell with a whole sentence in it");
    await say(page, `echo In English:\n**مرحبا** Acme *شكرا*\n\n${table}`);
    await button(page, "Copy answer").waitFor();
    const answer = page.locator(".markdown");
    expect(await leftOf(answer.locator("strong"))).toBeGreaterThan(await leftOf(answer.locator("em")));
    expect(await answer.locator("td").first().innerText()).toBe("one\ntwo");
    expect((await answer.locator("td").last().boundingBox()).width).toBeGreaterThan(150);
    expect((await answer.locator(".table").boundingBox()).width).toBeLessThan(PHONE.viewport.width);
    await expectAccessible(page);
  });

  test("the playground has controls for dates and for null", async () => {
    const page = await openPage(`${server.url}/#/playground/book`, { timezoneId: "Asia/Tokyo" });
    await page.getByRole("textbox", { name: "guest" }).fill("Ada");
    await page.getByRole("spinbutton", { name: "nights" }).fill("3");
    await page.getByLabel("Null for nights").check();
    await page.getByLabel("from").fill("2030-05-01T09:00");
    await button(page, "Run").click();
    await eventually(() => page.locator(".outcome dd").allTextContents()).toEqual([
      "Ada",
      "null",
      "2030-05-01T00:00:00.000Z",
    ]);
    await expectAccessible(page);
  });

  test.each([{}, PHONE])("the playground's result is in sight after a long form", async (options) => {
    const page = await openPage(`${server.url}/#/playground/survey`, options);
    await button(page, "Run").click();
    const isInSight = ({ y, height }) => y >= 0 && y + height <= page.viewportSize().height;
    await eventually(async () => isInSight(await page.getByText("all noted").boundingBox())).toBe(true);
  });

  test("the playground tells all of a failure, and never swaps in another tool", async () => {
    const page = await openPage(`${server.url}/#/playground/renamed`, NARROW);
    await see(page, "There is no tool named renamed.");
    expect(await button(page, "Run").count()).toBe(0);
    await page.getByLabel("Tool").selectOption("fail");
    for (const [how, text] of [
      ["object", /"code": 42,\s+"detail": "no stock"/],
      ["cause", /Not saved\s+Caused by: disk full/],
    ]) {
      await page.getByLabel("how").selectOption(how);
      await button(page, "Run").click();
      await see(page.locator(".outcome"), text);
    }
    await page.getByLabel("Tool").selectOption("enrol");
    await page.getByLabel("age").fill("0");
    await button(page, "Run").click();
    await eventually(() => page.locator(".field > .bad").count()).toBe(2);
    for (const name of ["age", "size"]) await page.getByLabel(name).fill("5");
    await button(page, "Run").click();
    await see(page.locator(".outcome"), /"mail" must match format.*\s+"code" must match pattern/);
  });
});
