import picomatch from "picomatch";
import type { Diagnostic } from "../../../core/errors/diagnostic.ts";
import { type AccessRule, matcherOf } from "../../../core/knowledge/knowledge-config.ts";
import type { ProjectFile } from "../../project/files.ts";
import type { AgentInput } from "../convention.ts";

/** A file's path under its agent's `knowledge/`. */
export const pathInKnowledge = (name: string): string => name.replace(/^(subagents\/[^/]+\/)*[^/]*\//i, "");

/** Only globs are special. Names such as "Pay (2027)" would otherwise be taken for regular expressions. */
const sourceOf = (glob: string): string =>
  picomatch.makeRe(glob.normalize().replace(/(?<!\\)[()|+]/g, "\\$&"), { dot: true, windows: false }).source;

/** A pattern that matches nothing is probably misspelt, and would leave its documents open to everyone. */
export function compileAccess(
  access: Record<string, string[]>,
  files: ProjectFile[],
  problem: AgentInput["problem"],
): { rules: AccessRule[]; diagnostics: Diagnostic[] } {
  const paths = files.map(({ name }) => pathInKnowledge(name));
  const diagnostics: Diagnostic[] = [];
  const rules = Object.entries(access).map(([glob, roles]) => {
    const rule = { pattern: sourceOf(glob), roles };
    if (paths.some(matcherOf(rule))) return rule;
    const meant = `${glob.replace(/^\/?knowledge\/|^\//i, "").replace(/\/\**$/, "")}/**`;
    const advice = paths.some(matcherOf({ pattern: sourceOf(meant) }))
      ? `Did you mean "${meant}"?`
      : 'Give a path under knowledge/, such as "hr/**", or remove it.';
    const message = `The pattern "${glob}" in knowledge.access matches no file. ${advice}`;
    diagnostics.push(problem("unmatched-pattern", message, "knowledge", "access", glob));
    return rule;
  });
  return { rules, diagnostics };
}
