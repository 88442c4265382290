import type { Node, SourceFile, StringLiteralLikeNode } from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import type { Diagnostic } from "../../../core/errors/diagnostic.ts";
import { relativePath } from "../../../core/system/paths.ts";
import { Problem } from "../problem.ts";
import { lineAndColumnAt } from "../syntax.ts";
import type { Insertion, ReadType, ToolFile } from "../tool-reading.ts";
import { EffectChecker } from "./check-effects.ts";
import { HAS_NO_CODE } from "./names.ts";
import { checkUntyped, findTypedCalls } from "./typed-calls.ts";
import { readValueType } from "./value-types.ts";

interface ReadFile {
  valueTypes: [id: string, type: ReadType][];
  insertions: Insertion[];
  problems: Problem[];
  warnings: Problem[];
}

/** Reads what the workflows of one program need beyond their parameters. Each file is read once. */
export class WorkflowReader {
  readonly #program: Program;
  readonly #checker: Checker;
  readonly #root: string;
  readonly #effects: EffectChecker;
  readonly #files = new Map<SourceFile, ReadFile>();

  constructor(program: Program, root: string) {
    this.#program = program;
    this.#checker = program.getProject().checker;
    this.#root = root;
    this.#effects = new EffectChecker(this.#checker, (node) => {
      const { file, line } = this.#placeOf(node);
      return `${file}:${line}`;
    });
  }

  /** Adds to the reading of a tool file, if it has a workflow. */
  read(real: string, result: ToolFile): void {
    if (!result.tools.some(({ isWorkflow }) => isWorkflow)) return;
    const file = this.#program.getSourceFile(real) as SourceFile;
    const files = this.#withImports(file).map((each) => ({ name: this.#nameOf(each), ...this.#readFile(each) }));
    result.valueTypes = Object.fromEntries(files.flatMap(({ valueTypes }) => valueTypes));
    result.insertions = Object.fromEntries(
      files.flatMap(({ name, insertions }) => (insertions.length ? [[name, insertions]] : [])),
    );
    for (const { code, message, node } of files.flatMap(({ problems }) => problems))
      result.diagnostics.push({ severity: "error", code, message, ...this.#placeOf(node as Node) });
    for (const { code, message, node } of files.flatMap(({ warnings }) => warnings))
      result.diagnostics.push({ severity: "warning", code, message, ...this.#placeOf(node as Node) });
  }

  #nameOf(file: SourceFile): string {
    return relativePath(this.#root, file.fileName);
  }

  #placeOf(node: Node): Pick<Diagnostic, "file" | "line" | "column"> {
    const file = node.getSourceFile();
    return { file: this.#nameOf(file), ...lineAndColumnAt(file, node.getStart()) };
  }

  /** The file, and all source that it imports at any depth. */
  #withImports(start: SourceFile): SourceFile[] {
    const files = new Set([start]);
    for (const file of files) {
      for (const specifier of file.imports as readonly StringLiteralLikeNode[]) {
        const name = this.#program.getResolvedModuleFromModuleSpecifier(specifier)?.resolvedFileName;
        const imported = name && !HAS_NO_CODE.test(name) && this.#program.getSourceFile(name);
        if (imported) files.add(imported);
      }
    }
    return [...files];
  }

  #readFile(file: SourceFile): ReadFile {
    const known = this.#files.get(file);
    if (known) return known;
    const read: ReadFile = { valueTypes: [], insertions: [], problems: this.#effects.check(file), warnings: [] };
    this.#files.set(file, read);
    for (const call of findTypedCalls(this.#checker, file)) {
      const warn = ({ code, message }: Problem): void => void read.warnings.push(new Problem(code, message, call.node));
      try {
        if (!call.typeNode) checkUntyped(this.#checker, call);
        const valueType = call.typeNode && readValueType(this.#checker, call.typeNode, call.operation, warn);
        if (!valueType) continue;
        read.valueTypes.push(valueType);
        read.insertions.push([call.callee.end, `.as("${valueType[0]}")`]);
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        read.problems.push(new Problem(error.code, error.message, call.node));
      }
    }
    return read;
  }
}
