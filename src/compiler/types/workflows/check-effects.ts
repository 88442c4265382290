// Refuses what a workflow does outside its steps and a replay would do again, or differently.
import { isClassLikeDeclaration, type Node, type SourceFile } from "typescript/ast";
import type { Checker } from "typescript/sync";
import { findAnnotations, mayHoldTools } from "../annotations.ts";
import { contextNameOf } from "../contexts.ts";
import { Problem } from "../problem.ts";
import { isStatic, nameOf, parametersOf } from "../syntax.ts";
import { findTarget } from "../targets.ts";
import { Judge, type Project } from "./judge.ts";
import { Names } from "./names.ts";
import { CONTEXT, NONE } from "./values.ts";
import { Walker } from "./walker.ts";

/** What is wrong with a tool itself is reported where the tool is read. */
function unlessFaulty<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

export class EffectChecker implements Project {
  readonly checker: Checker;
  readonly placeOf: Project["placeOf"];
  readonly #names: Names;
  /** The names of each file's tools, by their functions. */
  readonly #tools = new Map<SourceFile, Map<Node, string>>();

  constructor(checker: Checker, placeOf: Project["placeOf"]) {
    this.checker = checker;
    this.placeOf = placeOf;
    this.#names = new Names(checker);
  }

  toolOf(declaration: Node): string | undefined {
    return this.#toolsIn(declaration.getSourceFile()).get(declaration);
  }

  /** The problems of the workflows that are declared in this file. */
  check(file: SourceFile): Problem[] {
    return [...this.#toolsIn(file)].flatMap(([declaration, name]) => this.#checkTool(declaration, name));
  }

  #toolsIn(file: SourceFile): Map<Node, string> {
    const known = this.#tools.get(file);
    if (known) return known;
    const tools = new Map<Node, string>();
    for (const { node, decorator } of mayHoldTools(file) ? findAnnotations(this.checker, file, () => {}) : []) {
      const { declaration, name } = unlessFaulty(() => findTarget(this.checker, node, !!decorator)) ?? {};
      if (declaration) tools.set(declaration, name ?? "default");
    }
    this.#tools.set(file, tools);
    return tools;
  }

  #checkTool(declaration: Node, name: string): Problem[] {
    const parameters = parametersOf(declaration);
    const context = parameters.find(
      (each) => unlessFaulty(() => contextNameOf(this.checker.getTypeAtLocation(each))) === "WorkflowContext",
    );
    if (!context) return [];
    const judge = new Judge(this, { name, declaration, flow: nameOf(context) ?? "flow" });
    const { calls, top } = new Walker(this.#names, judge);
    const member = [declaration, declaration.parent].find(({ parent }) => parent && isClassLikeDeclaration(parent));
    const self =
      member && !isStatic(member)
        ? judge.within("loading", () =>
            calls.construct(declaration, { is: "class", node: member.parent, scope: top }, []),
          )
        : NONE;
    // The caller may leave out any argument that has a default.
    const given = parameters.map((each) => (each === context ? CONTEXT : undefined));
    calls.enter(declaration, { is: "function", node: declaration, scope: { ...top, self } }, given, self);
    return [...judge.problems.values()];
  }
}
