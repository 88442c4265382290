import { spawnSync } from "node:child_process";

const TRIAL = ["--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/", "--proc", "/proc", "true"];

export const hasBubblewrap = spawnSync("bwrap", TRIAL).status === 0;

const FIND = "import importlib.util as u; exit(not all(map(u.find_spec, ['pandas', 'matplotlib', 'openpyxl'])))";

/** What the analyst template needs, where the sandbox looks for it. */
export const hasPandas =
  hasBubblewrap && spawnSync("python3", ["-c", FIND], { env: { PATH: "/usr/local/bin:/usr/bin" } }).status === 0;

/** Settings for tests that hold in every type of sandbox. */
export const ANY_SANDBOX = hasBubblewrap ? "" : "sandbox: { type: none }\n";
