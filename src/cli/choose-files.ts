// How `test` and `eval` are told what to run.
import path from "node:path";
import type { ProjectFile } from "../compiler/project/files.ts";
import { AgentfoldError, messageOf } from "../core/errors/error.ts";
import { didYouMean } from "../core/errors/suggest.ts";
import { relativePath } from "../core/system/paths.ts";
import { type Command, usageError } from "./verb.ts";

const PLACES = { test: "tests/*.test.ts", eval: "evals/*.yaml" };

export function chooseFiles(
  root: string,
  all: ProjectFile[],
  filters: string[],
  kind: keyof typeof PLACES,
): ProjectFile[] {
  if (!all.length)
    throw new AgentfoldError(`no-${kind}s`, `There is no ${PLACES[kind]}. "agentfold add ${kind} NAME" makes one.`);
  const chosen = filters.flatMap((filter) => {
    const place = relativePath(root, path.resolve(filter));
    const found = all.filter(({ name }) => name.includes(filter) || name === place || name.startsWith(`${place}/`));
    if (found.length) return found;
    const stems = all.map(({ name }) => path.basename(name).replace(/\..*/, ""));
    throw usageError(`No ${kind} file has "${filter}" in its path.${didYouMean(filter, stems)}`);
  });
  return filters.length ? [...new Set(chosen)] : all;
}

export function readGrep(command: Command): RegExp | undefined {
  try {
    return command.has("grep") ? new RegExp(command.flag("grep") ?? "", "i") : undefined;
  } catch (error) {
    throw usageError(`--grep: ${messageOf(error)}.`);
  }
}
