// Which of the smaller programs that tests use are on this machine.
import fs from "node:fs";
import path from "node:path";

/** Debian keeps servers in /usr/sbin, which is not on the path of most users. */
export const PATH_WITH_SERVERS = `${process.env.PATH}${path.delimiter}/usr/sbin`;

const isInstalled = (name) =>
  PATH_WITH_SERVERS.split(path.delimiter).some((folder) => fs.existsSync(path.join(folder, name)));

export const SSHD = "/usr/sbin/sshd";
export const hasSshd = process.platform === "linux" && fs.existsSync(SSHD);
export const hasSystemdAnalyze = isInstalled("systemd-analyze");
export const hasPooler = isInstalled("pgbouncer");
export const hasPromtool = isInstalled("promtool");
export const hasTmux = isInstalled("tmux");
