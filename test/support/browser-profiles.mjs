// Much of a page's CPU time goes into starting its process and warming it up. So each browser profile has one process,
// and is emptied for the next test when it would otherwise be closed.
import { launchChromium } from "../../scripts/chromium.mjs";
import { cleanUp } from "./project.mjs";

const FLAGS = [
  // A test's page is closed before optimised code has paid for itself.
  "--js-flags=--no-opt --no-maglev",
  "--renderer-process-limit=1",
  "--disable-site-isolation-trials",
  "--in-process-gpu",
  "--disable-software-rasterizer",
  "--enable-features=NetworkServiceInProcess2",
];

const STORES = "local_storage,indexeddb";

let launching;
const idle = [];

async function createProfile(options, kind) {
  if (!launching) cleanUp(async () => (await launching).close());
  const context = await (await (launching ??= launchChromium(FLAGS))).newContext(options);
  context.setDefaultTimeout(30_000);
  // This page keeps the process alive.
  const keeper = await context.newPage();
  const session = await context.newCDPSession(keeper);
  const [faults, origins] = [[], new Set()];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  context.on("page", (page) => page.on("framenavigated", (frame) => origins.add(URL.parse(frame.url())?.origin ?? "")));

  /** Resolves to what went wrong in its pages. */
  async function release() {
    await Promise.all(context.pages().map((page) => page === keeper || page.close()));
    await Promise.all([
      context.clearCookies(),
      session.send("Network.clearBrowserCache"),
      ...[...origins].map((origin) => session.send("Storage.clearDataForOrigin", { origin, storageTypes: STORES })),
    ]);
    origins.clear();
    idle.push(profile);
    return faults.splice(0);
  }
  const profile = { kind, context, release };
  return profile;
}

/** One that has no cookies, storage or cached files. `options` are those of Playwright's `newContext`. */
export function takeProfile(options) {
  const kind = JSON.stringify(options);
  const index = idle.findIndex((profile) => profile.kind === kind);
  return index < 0 ? createProfile(options, kind) : idle.splice(index, 1)[0];
}
