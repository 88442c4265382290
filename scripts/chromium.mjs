// The browser that the tests and the benchmark drive.
import fs from "node:fs";
import path from "node:path";

const onPath = (name) => (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.join(folder, name));

// The headless shell comes first, because it needs much less CPU for each page.
const NAMES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];

export const CHROMIUM = process.env.CHROMIUM ?? NAMES.flatMap(onPath).find(fs.existsSync);

export async function launchChromium() {
  const { chromium } = await import("playwright-core");
  const onlyLoopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost";
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic", onlyLoopback] });
}
