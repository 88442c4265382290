import { execFile } from "node:child_process";
import { promisify } from "node:util";

const LONGEST_OUTPUT = 64 * 1024 * 1024;

/** Windows starts npm only through a shell. So the arguments must be fixed words, and the folder is given as `cwd`. */
export const npm = (cwd: string, ...args: string[]): Promise<{ stdout: string }> =>
  promisify(execFile)("npm", [...args, "--loglevel=error"], {
    cwd,
    shell: process.platform === "win32",
    maxBuffer: LONGEST_OUTPUT,
  });
