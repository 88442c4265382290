import type { Node, SourceFile, StringLiteralLikeNode } from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import type { Diagnostic } from "../../../core/errors/diagnostic.ts";
import { relativePath } from "../../../core/system/paths.ts";
import { Problem } from "../problem.ts";
import type { Insertion, ReadType, ToolFile } from "../tool-reading.ts";
import { checkUntyped, findTypedCalls } from "./typed-calls.ts";
import { readValueType } from "./value-types.ts";

interface TypedFile {
  valueTypes: [id: string, type: ReadType][];
  insertions: Insertion[];
  problems: Problem[];
}

/** Reads what the workflows of one program need beyond their parameters. Each file is read once. */
export class WorkflowReader {
  readonly #program: Program;
  readonly #checker: Checker;
  readonly #root: string;
  readonly #typed = new Map<SourceFile, TypedFile>();

  constructor(program: Program, root: string) {
    this.#program = program;
    this.#checker = program.getProject().checker;
    this.#root = root;
  }

  /** Adds to the reading of a tool file, if it has a workflow. */
  read(real: string, result: ToolFile): void {
    if (!result.tools.some(({ isWorkflow }) => isWorkflow)) return;
    const file = this.#program.getSourceFile(real) as SourceFile;
    const files = this.#withImports(file).map((each) => ({ name: this.#nameOf(each), ...this.#typesIn(each) }));
    result.valueTypes = Object.fromEntries(files.flatMap(({ valueTypes }) => valueTypes));
    result.insertions = Object.fromEntries(
      files.flatMap(({ name, insertions }) => (insertions.length ? [[name, insertions]] : [])),
    );
    const problems = files.flatMap((each) => each.problems);
    result.diagnostics.push(...problems.map((problem) => this.#toDiagnostic(problem)));
  }

  #nameOf(file: SourceFile): string {
    return relativePath(this.#root, file.fileName);
  }

  #toDiagnostic({ code, message, node }: Problem): Diagnostic {
    const file = (node as Node).getSourceFile();
    const { line, character } = file.getLineAndCharacterOfPosition((node as Node).getStart());
    return { severity: "error", code, message, file: this.#nameOf(file), line: line + 1, column: character + 1 };
  }

  /** The file, and all source that it imports at any depth. */
  #withImports(start: SourceFile): SourceFile[] {
    const files = new Set([start]);
    for (const file of files) {
      for (const specifier of file.imports as readonly StringLiteralLikeNode[]) {
        const name = this.#program.getResolvedModuleFromModuleSpecifier(specifier)?.resolvedFileName;
        const imported = name && !/\.(d\.[cm]?ts|json)$/.test(name) && this.#program.getSourceFile(name);
        if (imported) files.add(imported);
      }
    }
    return [...files];
  }

  #typesIn(file: SourceFile): TypedFile {
    const known = this.#typed.get(file);
    if (known) return known;
    const typed: TypedFile = { valueTypes: [], insertions: [], problems: [] };
    this.#typed.set(file, typed);
    for (const call of findTypedCalls(this.#checker, file)) {
      try {
        if (!call.typeNode) checkUntyped(this.#checker, call);
        const valueType = call.typeNode && readValueType(this.#checker, call.typeNode, call.operation);
        if (!valueType) continue;
        typed.valueTypes.push(valueType);
        typed.insertions.push([call.callee.end, `.as("${valueType[0]}")`]);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        typed.problems.push(new Problem(error.code, error.message, call.node));
      }
    }
    return typed;
  }
}
