// From evals/*.yaml to cases, with every problem and its line.
import type { core } from "zod";
import { listFolder, type ProjectFile } from "../compiler/project/files.ts";
import type { KeyPath } from "../compiler/project/literal-secrets.ts";
import { parseYaml, TYPE_NAMES } from "../compiler/settings/yaml-file.ts";
import type { Diagnostic } from "../core/errors/diagnostic.ts";
import { messageOf } from "../core/errors/error.ts";
import { filesNamed, readTextFile } from "../core/system/text-file.ts";
import { EvalFile, type WrittenCase } from "./schema.ts";

export type EvalTurn = NonNullable<WrittenCase["turns"]>[number];

/** Something that a case names, and that only the open agent can confirm. */
export interface Reference {
  kind: "tool" | "subagent" | "server" | "schema";
  value: unknown;
  line: number;
}

export interface EvalCase
  extends Pick<WrittenCase, "name" | "stubs" | "approvals" | "connect" | "env" | "answers" | "user" | "agent"> {
  file: string;
  line: number;
  turns: EvalTurn[];
  references: Reference[];
}

interface Problem {
  path: KeyPath;
  message: string;
}

function problemsOf(issue: core.$ZodIssue, above: KeyPath = []): Problem[] {
  const path = [...above, ...(issue.path as KeyPath)];
  const key = path.findLast((part) => typeof part === "string");
  const must = (rule: string): Problem[] => [{ path, message: `${key ? `"${key}"` : "The file"} ${rule}.` }];
  switch (issue.code) {
    case "unrecognized_keys": {
      const hints: string[] = JSON.parse(issue.message);
      return issue.keys.map((name, at) => ({
        path: [...path, name],
        message: `"${name}" is not a key here.${hints[at]}`,
      }));
    }
    case "invalid_union": {
      // The branch that was meant is the one whose type the value has.
      const branches = issue.errors.map((issues) => issues.flatMap((each) => problemsOf(each, path)));
      const isOtherType = (problem: Problem): boolean =>
        problem.path.length === path.length && / must be (text|a map|a list)\b/.test(problem.message);
      return branches.find((problems) => !problems.some(isOtherType)) ?? branches[0] ?? [];
    }
    case "invalid_type":
      if (issue.input === undefined) return must("is missing");
      return must(
        `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}${issue.expected === "string" && typeof issue.input !== "object" ? ", so put quotes around it" : ""}`,
      );
    case "invalid_value":
      return must(`must be one of ${issue.values.join(", ")}`);
    default:
      return must(issue.message);
  }
}

function checkTurns(
  written: WrittenCase,
  turns: EvalTurn[],
  pathOf: (turn: number) => KeyPath,
  at: KeyPath,
): Problem[] {
  const { input, expect, outputSchema } = written;
  if (written.turns ? (input ?? expect ?? outputSchema) : !input)
    return [{ path: at, message: 'A case has either "input" and "expect", or "turns" that each have them.' }];
  const expectsAnything = ({ expect = {} }: EvalTurn): boolean => Object.keys(expect).some((key) => key !== "inOrder");
  if (!turns.some(expectsAnything)) return [{ path: at, message: 'This case expects nothing. Add "expect".' }];
  return turns.slice(0, -1).flatMap(({ expect }, index) =>
    expect?.waitsFor
      ? {
          path: [...pathOf(index), "expect", "waitsFor"],
          message: 'Only the last turn can end in "waitsFor". Decide the call under "approvals".',
        }
      : [],
  );
}

function referencesOf({ expect = {}, outputSchema }: EvalTurn, path: KeyPath): [Reference["kind"], unknown, KeyPath][] {
  const { calls = [], notCalled = [], waitsFor } = expect;
  const at = (...rest: KeyPath): KeyPath => [...path, "expect", ...rest];
  type Found = [Reference["kind"], unknown, KeyPath];
  return [
    ["schema", outputSchema, [...path, "outputSchema"]],
    ["tool", waitsFor, at("waitsFor")],
    ...notCalled.map((tool, index): Found => ["tool", tool === "*" ? undefined : tool, at("notCalled", index)]),
    ...calls.flatMap(({ tool, agent }, index): Found[] => [
      ["tool", tool, at("calls", index, "tool")],
      ["subagent", agent, at("calls", index, "agent")],
    ]),
  ];
}

function readFile({ name: file, real }: ProjectFile, diagnostics: Diagnostic[]): EvalCase[] {
  const { value, errors, nearestLine } = parseYaml(file, readTextFile(real));
  const report = ({ path, message }: Problem): void =>
    void diagnostics.push({ severity: "error", code: "invalid-eval", message, file, line: nearestLine(path) });
  diagnostics.push(...errors);
  if (errors.length) return [];
  const parsed = EvalFile.safeParse(value, { reportInput: true });
  parsed.error?.issues.flatMap((issue) => problemsOf(issue)).forEach(report);
  if (!parsed.data) return [];
  const { cases, ...common } = parsed.data;
  const names = new Set<string>();
  return cases.map((written, index) => {
    const at = ["cases", index];
    const { name, answers, user = common.user, agent = common.agent, connect = common.connect } = written;
    const stubs = { ...common.stubs, ...written.stubs };
    const approvals = { ...common.approvals, ...written.approvals };
    const env = { ...common.env, ...written.env };
    const placeOf = (key: "stubs" | "approvals", tool: string): KeyPath => [
      ...(written[key]?.[tool] ? at : []),
      key,
      tool,
    ];
    const pathOf = (turn: number): KeyPath => (written.turns ? [...at, "turns", turn] : at);
    const turns = written.turns ?? [
      { input: written.input ?? "", outputSchema: written.outputSchema, expect: written.expect },
    ];
    checkTurns(written, turns, pathOf, at).forEach(report);
    if (names.size === names.add(name).size) report({ path: at, message: `Another case here is named "${name}".` });
    for (const [tool, decision] of Object.entries(approvals)) {
      if (decision !== "approve" || Object.hasOwn(stubs, tool)) continue;
      const message = `Approving ${tool} would really run it, in every repeat. Give it a stub under "stubs", or write "approve-for-real".`;
      report({ path: placeOf("approvals", tool), message });
    }
    const named: ReturnType<typeof referencesOf> = [
      ["subagent", agent, [...(written.agent ? at : []), "agent"]],
      ...(connect ?? []).map((server): (typeof named)[number] => [
        "server",
        server,
        [...(written.connect ? at : []), "connect"],
      ]),
      ...turns.flatMap((turn, number) => referencesOf(turn, pathOf(number))),
    ];
    for (const [key, byTool] of [
      ["stubs", stubs],
      ["approvals", approvals],
    ] as const)
      for (const tool of Object.keys(byTool)) named.push(["tool", tool, placeOf(key, tool)]);
    const references = named.flatMap(([kind, value, path]) =>
      value === undefined ? [] : { kind, value, line: nearestLine(path) },
    );
    const line = nearestLine(at);
    return { file, line, name, turns, stubs, approvals, connect, env, answers, user, agent, references };
  });
}

export const findEvalFiles = (root: string): ProjectFile[] =>
  filesNamed(root, ["evals"])
    .flatMap((folder) => listFolder(root, folder).files)
    .filter(({ name }) => /\.ya?ml$/i.test(name));

export function readCases(files: ProjectFile[]): { cases: EvalCase[]; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  const cases = files.flatMap((file) => {
    try {
      return readFile(file, diagnostics);
    } catch (error) {
      diagnostics.push({
        severity: "error",
        code: "unreadable-file",
        message: messageOf(error),
        file: file.name,
        line: 1,
      });
      return [];
    }
  });
  return { cases, diagnostics };
}
