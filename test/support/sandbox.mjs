import { spawnSync } from "node:child_process";

const TRIAL = ["--unshare-all", "--unshare-user", "--disable-userns", "--ro-bind", "/", "/", "--proc", "/proc", "true"];

export const hasBubblewrap = spawnSync("bwrap", TRIAL).status === 0;

/** Settings for tests that hold in every type of sandbox. */
export const ANY_SANDBOX = hasBubblewrap ? "" : "sandbox: { type: none }\n";
