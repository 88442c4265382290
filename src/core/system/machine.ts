import fs from "node:fs";

/** What a native addon is built for, in npm's words. Outside Linux, `libc` is always "glibc". */
export interface Machine {
  os: string;
  cpu: string;
  libc: "glibc" | "musl";
}

export const thisMachine = (): Machine => ({
  os: process.platform,
  cpu: process.arch,
  libc: process.platform === "linux" && fs.existsSync("/etc/alpine-release") ? "musl" : "glibc",
});
