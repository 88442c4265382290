import { CHROMIUM } from "../../scripts/chromium.mjs";

export function teardown() {
  if (!CHROMIUM)
    console.warn("The browser tests in test/web were skipped: install Chromium, or set CHROMIUM to its path.");
}
