// From the annotations of one file, and of those that it re-exports, to tools.
import type { Node, SourceFile } from "typescript/ast";
import type { Checker, Program } from "typescript/sync";
import { NO_PROVIDER_APPROVAL, TOOL_NAME, TOOL_NAME_RULE } from "../../core/config/definition.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import type { ProjectFile } from "../project/files.ts";
import { type Annotation, findAnnotations, mayHoldTools } from "./annotations.ts";
import { type InheritedMember, inheritedBy, instantiate, subclassIn, unboundWarnings } from "./inherited.ts";
import { readOptions } from "./options.ts";
import { readingOf, startReading } from "./own-code.ts";
import { readSignature, unmatchedParamTags } from "./parameters.ts";
import { Problem } from "./problem.ts";
import { findReExports, isPartOf, type ReExport } from "./re-exports.ts";
import { isRunByProvider, writtenDescription, wrongArguments } from "./ready-made.ts";
import { readResultSchema } from "./result-schema.ts";
import { sizeWarning } from "./size.ts";
import { lineAndColumnAt, parametersOf, partsOf } from "./syntax.ts";
import { findTarget, isTemplate } from "./targets.ts";
import type { ReadTool, ToolFile } from "./tool-reading.ts";
import { validatorSource } from "./validators.ts";

type Place = Record<"line" | "column", number> & { file: string };

/** One way in which a re-export offers an annotated node. */
type Offer = ReExport & { inherited?: InheritedMember };

/** Reads the tools of one file. */
class FileReader {
  readonly result: ToolFile = { tools: [], diagnostics: [], isToolFile: false };
  readonly #program: Program;
  readonly #checker: Checker;
  readonly #source: SourceFile;
  readonly #name: string;
  readonly #readsResults: boolean;

  constructor(program: Program, source: SourceFile, name: string, readsResults: boolean) {
    this.#program = program;
    this.#checker = program.getProject().checker;
    this.#source = source;
    this.#name = name;
    this.#readsResults = readsResults;
  }

  /** With `offersOf`, only what another file exports of this one. `placeOf` gives a place in that file. */
  read(offersOf?: (node: Node) => Offer[], placeOf?: (at: number) => Place): ToolFile {
    const report = (problem: Problem, at?: number): void => this.#report("error", problem, at ?? 0);
    for (const annotation of findAnnotations(this.#checker, this.#source, report)) {
      this.result.isToolFile = true;
      const at = (partsOf(annotation.node).name ?? annotation.node).getStart();
      try {
        if (!offersOf) this.#readTool(annotation, at);
        for (const each of offersOf?.(annotation.node) ?? []) {
          const tool = this.#readTool(annotation, at, each);
          const { file, line } = placeOf?.(each.at) ?? tool;
          Object.assign(tool, { file, line, target: { ...tool.target, origin: `${tool.file}:${tool.line}` } });
        }
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        report(error, at);
      }
    }
    return this.result;
  }

  /** Adds the tools that the file takes from others. */
  readReExports(root: string): ToolFile {
    const byOrigin = findReExports(this.#checker, this.#source);
    const reExports = [...byOrigin.values()].flat();
    const heirs = reExports.flatMap((each) => {
      const heir = subclassIn(each.declarations);
      return heir ? inheritedBy(this.#checker, heir).map((inherited) => ({ ...each, inherited })) : [];
    });
    const offersOf = (node: Node): Offer[] => {
      const inherited = heirs.filter(({ inherited }) => inherited.node === node);
      // A barrel exports a base beside its subclasses, and the base's own tool would go round their types.
      if (inherited.length && isTemplate(node.parent)) return inherited;
      return [...reExports.filter((each) => isPartOf(node, each)), ...inherited];
    };
    const bases = heirs.map(({ inherited }) => inherited.node.getSourceFile());
    for (const origin of [...new Set([...byOrigin.keys(), ...bases])].filter(mayHoldTools)) {
      startReading(this.#checker, { root, file: this.#source, origin: origin.fileName });
      const reader = new FileReader(this.#program, origin, relativePath(root, origin.fileName), this.#readsResults);
      const { tools, diagnostics } = reader.read(offersOf, (at) => this.#place(at));
      this.result.tools.push(...tools);
      this.result.diagnostics.push(...diagnostics);
    }
    return this.result;
  }

  #place(at: number): Place {
    return { file: this.#name, ...lineAndColumnAt(this.#source, at) };
  }

  #report(severity: Diagnostic["severity"], { code, message, node }: Problem, otherwiseAt: number): void {
    const at = node?.getSourceFile() === this.#source ? node.getStart() : otherwiseAt;
    this.result.diagnostics.push({ severity, code, message, ...this.#place(at) });
  }

  #readTool({ node, doc, decorator }: Annotation, at: number, offer?: Offer): ReadTool {
    const { exportName, inherited } = offer ?? {};
    const warn = (problem: Problem): void => this.#report("warning", problem, at);
    const found = findTarget(this.#checker, node, decorator !== undefined, exportName, inherited?.heir);
    const { target, declaration, readyMade } = found;
    const instantiation = inherited && declaration && instantiate(this.#checker, inherited, declaration);
    if (inherited)
      target.heir = `${relativePath(readingOf(this.#checker).root, inherited.heir.getSourceFile().fileName)}#${inherited.heir.name?.text ?? exportName}`;
    const parameters = parametersOf(declaration);
    const signature = readSignature(
      this.#checker,
      parameters,
      doc,
      (problem, severity) => this.#report(severity ?? "error", problem, at),
      instantiation,
    );
    for (const warning of unboundWarnings(this.#checker, inherited?.heir ?? node.parent, declaration, instantiation))
      warn(warning);
    const { name = found.name, description = "", ...policy } = readOptions(this.#checker, doc, decorator);
    if (name === undefined)
      throw new Problem("invalid-name", "This tool has no name. Name the function, or add @name.");
    if (!TOOL_NAME.test(name)) {
      throw new Problem(
        "invalid-name",
        `Providers refuse the name "${name}". Give the tool a name of ${TOOL_NAME_RULE}.`,
      );
    }
    const isProviders = !!readyMade && isRunByProvider(this.#checker, readyMade);
    if (isProviders && (policy.approval || policy.approvers))
      throw new Problem("invalid-annotation", `${name} ${NO_PROVIDER_APPROVAL}.`);
    for (const { at, message } of isProviders ? wrongArguments(this.#program, readyMade) : [])
      this.#report("error", new Problem("invalid-tool", `${name} has a wrong argument, ${message}`), at);
    if (isProviders && (policy.idempotent || policy.background || policy.concurrency || policy.timeoutMs)) {
      const message = `${name} is run by the provider, so of its guards only @roles and @hidden have an effect. Remove the others.`;
      throw new Problem("ineffective-annotation", message);
    }
    if (signature.isWorkflow && policy.timeoutMs) {
      const message = `${name} is a workflow, which may wait for days, so @timeout has no effect. Give its steps and waits a "timeout" each.`;
      throw new Problem("ineffective-annotation", message);
    }
    if (!description && !readyMade)
      warn(new Problem("no-description", `${name} has no description. Say when the model should use it.`));
    for (const tagged of unmatchedParamTags(parameters, doc)) {
      const message = `"@param ${tagged}" names no parameter of ${name}, so it has no effect. Correct the name.`;
      warn(new Problem("unknown-parameter", message));
    }
    const { file, line } = this.#place(at);
    const tool: ReadTool = {
      name,
      description,
      file,
      line,
      target,
      ...signature,
      ...policy,
      ...(readyMade && {
        isReadyMade: true,
        ...(isProviders && { isRunByProvider: true }),
        description: description || (writtenDescription(this.#checker, readyMade) ?? ""),
      }),
      resultSchema: this.#readsResults
        ? declaration && readResultSchema(this.#checker, declaration, instantiation?.signature)
        : undefined,
      checks: validatorSource(signature.inputSchema),
    };
    for (const warning of sizeWarning(tool)) warn(warning);
    this.result.tools.push(tool);
    return tool;
  }
}

export function readToolFile(
  program: Program,
  root: string,
  { name, real }: ProjectFile,
  readsResults: boolean,
): ToolFile {
  const [syntaxError] = program.getSyntacticDiagnostics(real);
  const source = program.getSourceFile(real);
  const { checker } = program.getProject();
  if (source && !syntaxError) {
    startReading(checker, { root, file: source, origin: real });
    const reader = new FileReader(program, source, name, readsResults);
    reader.read();
    return reader.readReExports(root);
  }
  const { line = 0, character = 0 } = syntaxError?.startPosition ?? {};
  const message = syntaxError?.text ?? "TypeScript cannot read this file. Write its extension in lower case.";
  const diagnostic: Diagnostic = {
    severity: "error",
    code: "syntax-error",
    message,
    file: name,
    line: line + 1,
    column: character + 1,
  };
  return { tools: [], diagnostics: [diagnostic], isToolFile: false };
}
