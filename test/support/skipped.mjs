import { CHROMIUM } from "../../scripts/chromium.mjs";
import { hasNginx } from "./nginx.mjs";
import { hasBubblewrap, hasPandas } from "./sandbox.mjs";
import { hasSshd, hasSystemdAnalyze } from "./ssh-programs.mjs";

export function setup() {
  if (process.env.CI && !hasNginx) throw new Error("CI needs nginx.");
  if (process.env.CI && hasBubblewrap && !hasPandas) throw new Error("CI needs pandas, matplotlib and openpyxl.");
  if (process.env.CI && !hasBubblewrap) throw new Error("CI needs bubblewrap, and the right to make user namespaces.");
  if (process.env.CI && !(hasSshd && hasSystemdAnalyze)) throw new Error("CI needs sshd and systemd-analyze.");
}

export function teardown() {
  if (!hasBubblewrap)
    console.warn(
      "The tests of what the sandbox keeps out, and of its limits, were skipped: install bubblewrap, on Linux.",
    );
  if (!hasPandas)
    console.warn("The analyst template's tests were skipped: install bubblewrap, pandas, matplotlib and openpyxl.");
  if (!hasSshd) console.warn("The tests of deploying over SSH were skipped: install openssh-server, on Linux.");
  else if (!hasSystemdAnalyze) console.warn("The check of the systemd unit was skipped: install systemd.");
  if (!hasNginx) console.warn("The tests of the web app and widget behind a proxy were skipped: install nginx.");
  if (!CHROMIUM)
    console.warn("The browser tests in test/web were skipped: install Chromium, or set CHROMIUM to its path.");
}
