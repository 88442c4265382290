import { spawnSync } from "node:child_process";
import fs from "node:fs";

export const SSHD = "/usr/sbin/sshd";
export const hasSshd = process.platform === "linux" && fs.existsSync(SSHD);
export const hasSystemdAnalyze = !spawnSync("systemd-analyze", ["--version"]).error;
