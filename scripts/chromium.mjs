// The browser that the tests and the benchmark drive.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const onPath = (name) => (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));

// The headless shell comes first, because it needs much less CPU for each page.
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM = process.env.CHROMIUM ?? NAMES.flatMap(onPath).find(fs.existsSync);

export function launchChromium(flags = []) {
  // With `import`, Node would first search its megabytes of source for exports.
  const { chromium } = createRequire(import.meta.url)("playwright-core");
  const onlyLoopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";
  const args = ["--disable-gpu", "--disable-quic", onlyLoopback, ...flags];
  return chromium.launch({ executablePath: CHROMIUM, args });
}
