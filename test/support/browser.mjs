import fs from "node:fs";
import { createRequire } from "node:module";
import { afterEach, describe, expect } from "vitest";
import { CHROMIUM, launchChromium } from "../../scripts/chromium.mjs";
import { cleanUp } from "./project.mjs";

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
// Every rule runs all the same, but axe does not describe each element that passes.
const AXE_OPTIONS = { runOnly: WCAG_22_AA, preload: false, resultTypes: ["violations"] };
// A test's page is closed before optimised code has paid for itself.
const NO_OPTIMISER = "--js-flags=--no-opt --no-maglev";

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

/** Like `describe`, but skipped on a machine without Chromium. */
export const inBrowser = describe.skipIf(!CHROMIUM);

let launching;
const contexts = [];
const faults = [];

afterEach(async () => {
  for (const context of contexts.splice(0)) await context.close();
  expect(faults.splice(0)).toEqual([]);
});

/** A page in a browser profile of its own. An uncaught error or a breach of the security policy fails the test. */
export async function openPage(url, options = {}) {
  if (!launching) cleanUp(async () => (await launching).close());
  const browser = await (launching ??= launchChromium([NO_OPTIMISER]));
  const context = await browser.newContext({
    viewport: { width: 1280, height: 800 },
    reducedMotion: "reduce",
    ...options,
  });
  contexts.push(context);
  context.setDefaultTimeout(30_000);
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });

/** Waits until the text is visible. */
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export const messageBox = (page) => page.getByRole("textbox", { name: "Message", exact: true });

export async function choose(page, menu, item) {
  await page.getByRole("button", { name: menu }).click();
  await page
    .getByRole("menu")
    .getByText(new RegExp(`^${item}`))
    .click();
}

/** Waits until `probe` gives what the matcher expects. */
export const eventually = (probe) => expect.poll(probe, { timeout: 30_000 });

export async function say(page, text) {
  const box = messageBox(page);
  await box.fill(text);
  await button(page, "Send").click();
  await eventually(() => box.inputValue()).toBe("");
}

/** In light and in dark. */
export async function expectAccessible(page) {
  if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(AXE);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const violations = await page.evaluate(async (options) => (await axe.run(options)).violations, AXE_OPTIONS);
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`))).toEqual([]);
  }
}
