// Says after the run which tests were skipped, and how to get what they need. CI may skip none of them.
import { CHROMIUM } from "../../scripts/chromium.mjs";
import { hasMailServer } from "./mail.mjs";
import { hasNginx } from "./nginx.mjs";
import { hasPostgres } from "./postgres.mjs";
import { hasPooler, hasPromtool, hasSshd, hasSystemdAnalyze, hasTmux } from "./programs.mjs";
import { hasBubblewrap, hasPandas } from "./sandbox.mjs";

const NEEDS = [
  { isMet: hasPostgres, tests: "PostgreSQL as the store", packages: "postgresql" },
  { isMet: hasPooler, tests: "PostgreSQL behind a pooler", packages: "pgbouncer" },
  {
    isMet: Boolean(CHROMIUM),
    tests: "The web app and the widget",
    packages: "chromium-headless-shell fonts-liberation",
    remark: "or set CHROMIUM to the path of a browser",
  },
  {
    isMet: hasBubblewrap,
    tests: "What the sandbox keeps out, and its limits",
    packages: "bubblewrap",
    remark: "needs the right to make user namespaces",
  },
  {
    isMet: hasPandas,
    tests: "The analyst template",
    packages: "bubblewrap python3-pandas python3-matplotlib python3-openpyxl",
  },
  { isMet: hasMailServer, tests: "E-mail", packages: "dovecot-imapd dovecot-submissiond python3-aiosmtpd" },
  { isMet: hasNginx, tests: "The web app behind a proxy", packages: "nginx-light" },
  { isMet: hasSshd, tests: "Deploying over SSH", packages: "openssh-server" },
  { isMet: hasSystemdAnalyze, tests: "The systemd unit", packages: "systemd" },
  { isMet: hasTmux, tests: "Commands in a terminal", packages: "tmux" },
  { isMet: hasPromtool, tests: "Metrics as Prometheus reads them", packages: "prometheus" },
];

const unmet = NEEDS.filter(({ isMet }) => !isMet).map(
  ({ tests, packages, remark }) => `  ${tests}: apt-get install ${packages}${remark ? ` (${remark})` : ""}\n`,
);

export function setup() {
  if (process.env.CI && unmet.length)
    throw new Error(`CI skips no tests, and these lack a program:\n${unmet.join("")}`);
}

export function teardown() {
  if (unmet.length)
    console.warn(`These tests lack a program and were skipped. To get it on Debian:\n${unmet.join("")}`);
}
