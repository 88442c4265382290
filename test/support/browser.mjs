import fs from "node:fs";
import { createRequire } from "node:module";
import { afterEach, describe, expect } from "vitest";
import { CHROMIUM } from "../../scripts/chromium.mjs";
import { takeProfile } from "./browser-profiles.mjs";

const AXE = fs.readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
const WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
/** The schemes differ only in their colours. */
const RULES_BY_SCHEME = { dark: ["color-contrast", "link-in-text-block"], light: WCAG_22_AA };
// Every rule runs all the same, but axe does not describe each element that passes.
const AXE_OPTIONS = { preload: false, resultTypes: ["violations"], selectors: false };

export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

/** A window with no sidebar, which would load its lists again after every change. */
export const NARROW = { viewport: { width: 760, height: 700 } };

/** Like `describe`, but skipped on a machine without Chromium. */
export const inBrowser = describe.skipIf(!CHROMIUM);

const taken = [];

afterEach(async () => {
  const faults = await Promise.all(taken.splice(0).map((profile) => profile.release()));
  expect(faults.flat()).toEqual([]);
});

/**
 * A blank page in an empty browser profile. An uncaught error or a breach of the security policy fails the test.
 * Later tests use the profile again, so put routes and scripts on the page, and not on its context or clock.
 */
export async function newPage(options = {}) {
  const profile = await takeProfile({ viewport: { width: 1000, height: 800 }, reducedMotion: "reduce", ...options });
  taken.push(profile);
  return profile.context.newPage();
}

export async function openPage(url, options) {
  const page = await newPage(options);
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

/** V8 keeps the compiled code of a script from page to page, but not that of `evaluate`, which uses `eval`. */
async function loadAxe(page) {
  const session = await page.context().newCDPSession(page);
  await session.send("Runtime.evaluate", { expression: AXE });
  await session.detach();
}

/** Runs in the page. Of the rows whose markup differs only in its words, the first two stand for the rest. */
async function violationsIn(options) {
  const shapeOf = (row) =>
    [row, ...row.querySelectorAll("*")]
      .map((each) => [each.tagName, each.getAttribute("class"), each.getAttributeNames(), !each.textContent])
      .join();
  const alike = Map.groupBy(document.querySelectorAll("li, tr"), shapeOf);
  const exclude = [...alike.values()].flatMap((rows) => rows.slice(2));
  return (await axe.run({ exclude }, options)).violations;
}

/** Of a page or a frame, in light and in dark. */
export async function expectAccessible(scope) {
  const page = scope.page?.() ?? scope;
  if (!(await scope.evaluate(() => "axe" in globalThis))) await (scope === page ? loadAxe(page) : scope.evaluate(AXE));
  for (const [colorScheme, runOnly] of Object.entries(RULES_BY_SCHEME)) {
    await page.emulateMedia({ colorScheme });
    const violations = await scope.evaluate(violationsIn, { ...AXE_OPTIONS, runOnly });
    expect(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`))).toEqual([]);
  }
}
