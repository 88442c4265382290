import fs from "node:fs";
import path from "node:path";
import { listFolder, type ProjectFile } from "../compiler/project/files.ts";
import { AgentfoldError, isAgentfoldError } from "../core/errors/error.ts";
import { filesNamed, readTextFile } from "../core/system/text-file.ts";
import { noteUnread } from "./agent-file.ts";
import { attempt, Unsupported } from "./boxlang/tokens.ts";
import type { Note } from "./fields.ts";

/** Where an import in place puts the files that would be in the build's way. */
export const ORIGINALS = "bx-original";

const LARGEST_SOURCE = 1_000_000;

export interface Remark {
  file: string;
  line?: number;
  message: string;
}

export interface Report {
  created: string[];
  /** What would have been written, had it not existed. */
  kept: string[];
  moved: { from: string; to: string }[];
  tools: { name: string; file: string; isTranslated: boolean }[];
  remarks: Remark[];
  /** Settings and tool files of which nothing could be read. */
  unreadable: string[];
}

/** Everything that an import will do. Nothing is written until all is read. */
export class Plan {
  readonly source: string;
  readonly target: string;
  readonly report: Report = { created: [], kept: [], moved: [], tools: [], remarks: [], unreadable: [] };
  readonly #writes = new Map<string, string | ProjectFile>();
  readonly #said = new Set<string>();

  constructor(source: string, target: string) {
    this.source = source;
    this.target = target;
  }

  get isInPlace(): boolean {
    return this.source === this.target;
  }

  noteOn(file: string): Note {
    return (message, line) => {
      const key = `${file}:${line}:${message}`;
      if (!this.#said.has(key)) this.report.remarks.push({ file, line, message });
      this.#said.add(key);
    };
  }

  /** The source's entry of one of these lower-case names, in any letter case. `base` ends with a slash or is empty. */
  find(base: string, names: string[], root = this.source): string | undefined {
    const folder = path.join(root, base);
    const [found] = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? filesNamed(folder, names) : [];
    return found && base + found;
  }

  list(folder: string | undefined): ProjectFile[] {
    if (!folder) return [];
    const { files, diagnostics } = listFolder(this.source, folder);
    for (const { file = folder, message } of diagnostics) this.noteOn(file)(message);
    return files;
  }

  /** What `interpret` makes of a file's text. If the file is not understood, that is reported. */
  read<Value>(file: string, interpret: (text: string) => Value): Value | undefined {
    const place = path.join(this.source, file);
    const outcome = attempt(() => {
      if (fs.statSync(place).size > LARGEST_SOURCE) throw new Unsupported("it is larger than 1 MB", 1);
      try {
        return interpret(readTextFile(place));
      } catch (error) {
        throw isAgentfoldError(error) && error.code === "not-utf8" ? new Unsupported("it is not UTF-8 text", 1) : error;
      }
    });
    return outcome instanceof Unsupported ? void noteUnread(this.noteOn(file), "This file", outcome) : outcome;
  }

  /** Unless the file exists, or one beside it with one of the `rivals` as its extension. */
  write(file: string, content: string | ProjectFile, rivals: string[] = []): boolean {
    const { dir, name, base } = path.posix.parse(file);
    const names = [base, ...rivals.map((extension) => name + extension)].map((each) => each.toLowerCase());
    const existing = this.find(dir && `${dir}/`, names, this.target);
    const isFree = !existing || this.report.moved.some(({ from }) => from === existing);
    if (!isFree) this.report.kept.push(existing);
    else if (this.#writes.has(file)) this.noteOn(file)("Two things would become this file. Only the first does.");
    else this.#writes.set(file, content);
    return isFree;
  }

  copy(file: ProjectFile, to = file.name): void {
    if (!this.isInPlace || to !== file.name) this.write(to, file);
  }

  setAside(from: string): void {
    if (!this.isInPlace) return;
    const to = `${ORIGINALS}/${from}`;
    if (fs.lstatSync(path.join(this.target, to), { throwIfNoEntry: false }))
      throw new AgentfoldError(
        "exists",
        `${from} has to move to ${to}, which exists. Nothing was changed. Remove one of the two.`,
      );
    this.report.moved.push({ from, to });
  }

  carryOut(): Report {
    const placeOf = (file: string): string => {
      fs.mkdirSync(path.dirname(path.join(this.target, file)), { recursive: true });
      return path.join(this.target, file);
    };
    for (const { from, to } of this.report.moved) fs.renameSync(placeOf(from), placeOf(to));
    for (const [file, content] of this.#writes) {
      if (typeof content === "string") fs.writeFileSync(placeOf(file), content, { flag: "wx" });
      else fs.copyFileSync(content.real, placeOf(file), fs.constants.COPYFILE_EXCL);
      this.report.created.push(file);
    }
    return this.report;
  }
}
