// The files of commands/ and schedules/, each of which is a prompt or a function that is named after it.
import path from "node:path";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn, warningIn } from "../../core/errors/diagnostic.ts";
import { isAtTop, isSearched, type ProjectFile, SOURCE_FILE } from "../project/files.ts";

const MARKDOWN = /\.(md|markdown)$/i;
const NOT_READ = /\.([jt]sx|c[jt]s|bx|txt|ya?ml)$/i;

interface NamedFile {
  file: ProjectFile;
  name: string;
  isPrompt: boolean;
  /** An earlier file that has the same name. */
  twin?: string;
  report(code: ErrorCode, message: string, line?: number): undefined;
}

/** A file that looks like one of these, but is not read, gets the warning `stray`. */
export function* namedFiles(files: ProjectFile[], stray: string, diagnostics: Diagnostic[]): Generator<NamedFile> {
  const taken = new Map<string, string>();
  for (const file of files.filter((each) => isSearched(each) && !/\/readme\.md$/i.test(each.name))) {
    const isPrompt = MARKDOWN.test(file.name);
    if (isAtTop(file) ? NOT_READ.test(file.name) : isPrompt)
      diagnostics.push(warningIn(file.name, "stray-file", stray));
    if (!isAtTop(file) || !(isPrompt || SOURCE_FILE.test(file.name))) continue;
    const name = path.parse(file.name).name.normalize().toLowerCase();
    const report: NamedFile["report"] = (...problem) => void diagnostics.push(errorIn(file.name, ...problem));
    yield { file, name, isPrompt, twin: taken.get(name), report };
    taken.set(name, file.name);
  }
}
