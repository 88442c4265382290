import { execFile } from "node:child_process";
import fs from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";

export interface Commit {
  id: string;
  date: string;
  author: string;
  subject: string;
}

export interface CommitFilter {
  /** Only commits that changed this file or folder. */
  file?: string;
  since?: Date;
  until?: Date;
}

/** Reads a folder of a git repository. No shell is involved, and git takes no argument of a model's for an option. */
export class Repository {
  constructor(readonly folder: string) {}

  /** Newest first. */
  async commits({ file = ".", since, until }: CommitFilter, limit: number): Promise<Commit[]> {
    const range = [since && `--since=${since.toISOString()}`, until && `--until=${until.toISOString()}`];
    const options = [
      `--max-count=${limit}`,
      "--format=%h%x00%cI%x00%an%x00%s",
      ...range.filter((it) => it !== undefined),
    ];
    const lines = await this.lines("log", ...options, "--", file);
    return lines.map((line) => line.split("\0")).map(([id, date, author, subject]) => ({ id, date, author, subject }));
  }

  show(commit: string): Promise<string> {
    return this.git("show", "--relative", "--stat", "--patch", "--end-of-options", `${commit}^{commit}`);
  }

  files(folder: string): Promise<string[]> {
    return this.lines("ls-files", "--", folder);
  }

  async search(text: string): Promise<string[]> {
    try {
      return await this.lines("grep", "-I", "--line-number", "--ignore-case", "--fixed-strings", "-e", text);
    } catch (error) {
      // This is how git grep says that nothing matches.
      if ((error as { code?: unknown }).code === 1) return [];
      throw error;
    }
  }

  /** The whole path of a file that git tracks. A link counts as the file that it leads to. */
  async trackedPath(file: string): Promise<string | undefined> {
    const root = await fs.realpath(this.folder);
    const real = await fs.realpath(path.resolve(root, file)).catch(() => undefined);
    if (!real?.startsWith(root + path.sep)) return undefined;
    const name = path.relative(root, real).replaceAll(path.sep, "/");
    return (await this.files(name)).includes(name) ? real : undefined;
  }

  private async lines(...args: string[]): Promise<string[]> {
    return (await this.git(...args)).split("\n").filter(Boolean);
  }

  private async git(...args: string[]): Promise<string> {
    const settings = ["-C", this.folder, "--literal-pathspecs", "-c", "core.quotePath=false"];
    const { stdout } = await promisify(execFile)("git", [...settings, ...args], {
      maxBuffer: 2 ** 24,
      timeout: 60_000,
    });
    return stdout;
  }
}
