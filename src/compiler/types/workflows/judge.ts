// Decides which of the things that a workflow does would break its replay, and words the errors.
import { isAwaitExpression, isForOfStatement, type Node, SyntaxKind } from "typescript/ast";
import { type Checker, type Type, TypeFlags } from "typescript/sync";
import { presentTypes } from "../present-types.ts";
import { Problem } from "../problem.ts";
import { isLibraryFile } from "../symbols.ts";
import { functionAround, isStatic, isWrapper, keyOf, nameOf, parametersOf, partsOf } from "../syntax.ts";
import { type Effect, effectOfCall } from "./effects.ts";
import type { Given, Scope } from "./values.ts";

/** Code at the top level of a file is "loading": it runs once, before any workflow. */
type Mode = "workflow" | "step" | "loading";

interface Workflow {
  name: string;
  declaration: Node;
  /** What its code calls the context. */
  flow: string;
}

export interface Project {
  checker: Checker;
  /** The name of the tool that this function is, if it is one. */
  toolOf(declaration: Node): string | undefined;
  placeOf(node: Node): string;
}

const OPERATIONS = /^(step|call|generate|delegate|approve|ask|sleep|receive|callbackUrl|since)$/;
const PROMISE_METHOD = /^(then|catch|finally)$/;

const GIVES_PROMISE = "gives a promise that is not the workflow's own";

const DOES: Record<Effect, string> = {
  clock: "reads the clock",
  random: "gives a random value",
  timer: "sets a timer",
  environment: "reads the environment",
  io: "reaches outside the process",
};

const argumentsOf = (call: Node): readonly Node[] => partsOf(call).arguments ?? [];
const calleeOf = (call: Node): Node => partsOf(call).tag ?? partsOf(call).expression ?? call;
const userOf = ({ parent }: Node): Node => (isWrapper(parent) ? userOf(parent) : parent);

/** As the source has it, or with its arguments left out if it is long. */
function quote(node: Node): string {
  const [whole = "", callee = ""] = [node, calleeOf(node)].map((each) => each.getText().replace(/\s*\n\s*/g, " "));
  return whole.length <= 60 ? whole : `${whole.startsWith("new ") ? "new " : ""}${callee.slice(0, 60)}(…)`;
}

function stepNameOf(node: Node): string {
  const callee = node.kind === SyntaxKind.PropertyAccessExpression ? node : calleeOf(node);
  return keyOf(partsOf(callee).name ?? callee) ?? "work";
}

export class Judge {
  mode: Mode = "workflow";
  /** One for each place. */
  readonly problems = new Map<string, Problem>();
  readonly #project: Project;
  readonly #workflow: Workflow;
  readonly #calls: Node[] = [];
  /** For each call of a function outside a step: those of its variables that a step has changed. */
  readonly #changedInStep = new Map<Scope["variables"], Set<Node>>();
  readonly #promises = new Map<Node, boolean>();

  constructor(project: Project, workflow: Workflow) {
    this.#project = project;
    this.#workflow = workflow;
  }

  within<Result>(mode: Mode, work: () => Result): Result {
    const outer = this.mode;
    if (outer !== "loading") this.mode = mode;
    const result = work();
    this.mode = outer;
    return result;
  }

  entering<Result>(call: Node, work: () => Result): Result {
    this.#calls.push(call);
    const result = work();
    this.#calls.pop();
    return result;
  }

  opened({ variables }: Scope): void {
    if (this.mode === "workflow") this.#changedInStep.set(variables, new Set());
  }

  changed(variable: Node, { variables }: Scope): void {
    if (this.mode === "step") this.#changedInStep.get(variables)?.add(variable);
  }

  reads(name: Node, declaration: Node, { variables }: Scope): void {
    if (this.mode !== "workflow") return;
    const text = name.getText();
    if (this.#changedInStep.get(variables)?.delete(declaration)) {
      const remedy = `Return the value from the step: const ${text} = await ${this.#workflow.flow}.step(…)`;
      this.#refuse(
        name,
        `${text} is changed inside a step. A replay does not run the step again, so the change would be lost.`,
        remedy,
      );
    }
    const { initializer } = partsOf(declaration);
    const isMadeOnLoading =
      initializer && !functionAround(declaration) && /^(Call|New)Expression$/.test(SyntaxKind[initializer.kind] ?? "");
    if (isMadeOnLoading && !initializer.getText().startsWith("Promise.resolve") && this.#isPromise(initializer))
      this.#refuseEffect(name, "is a promise that is not the workflow's own");
  }

  readsEnvironment(node: Node): void {
    const user = userOf(node);
    this.#refuseEffect(user.kind === SyntaxKind.PropertyAccessExpression ? user : node, DOES.environment);
  }

  operates(call: Node, operation: string): void {
    if (this.mode !== "step" || !OPERATIONS.test(operation)) return;
    const remedy = "Call it before or after the step, and let the step use or return what is needed.";
    this.#refuse(call, `${quote(call)} is inside a step, where the context's operations are not recorded.`, remedy);
  }

  /** False for a tool that is called directly. A workflow may call itself, since it has passed its own guards. */
  mayEnter(call: Node, declaration: Node): boolean {
    const isGuarded = this.mode === "workflow" && declaration !== this.#workflow.declaration;
    const tool = isGuarded ? this.#project.toolOf(declaration) : undefined;
    if (tool === undefined) return true;
    const { flow } = this.#workflow;
    const { parent } = declaration;
    const owner = declaration.kind === SyntaxKind.MethodDeclaration ? nameOf(parent) : undefined;
    const own = keyOf(partsOf(declaration).name ?? partsOf(parent).name) ?? JSON.stringify(tool);
    const reference = owner ? `${owner}.${isStatic(declaration) ? "" : "prototype."}${own}` : own;
    const fault = `${quote(call)} calls the tool ${tool} directly, so it would pass none of its guards and run again with each replay.`;
    this.#refuse(call, fault, `Write: await ${flow}.call(${reference}${argumentsOf(call).length ? ", …" : ""})`);
    return false;
  }

  /** A call of code that the build cannot read. `name` is its path from a global or a module, if that is known. */
  calls(call: Node, { name, given, isOnList }: { name?: string; given: Given; isOnList?: boolean }): void {
    if (this.mode !== "workflow") return;
    // `Date(x)` ignores its argument.
    const count = name === "Date" && call.kind === SyntaxKind.CallExpression ? 0 : given.length;
    const effect = name === undefined ? undefined : effectOfCall(name, count);
    // A package that takes the context was written for workflows.
    const takesContext = given.some((values) => values?.some(({ is }) => is === "context"));
    const fault = effect || takesContext ? undefined : this.#faultOfPromise(call, name);
    if (effect) this.#refuseEffect(call, DOES[effect], effect);
    else if (fault && !this.#isOfLanguage(call, name, isOnList)) this.#refuseEffect(call, fault);
  }

  /** A call is given a function that the build cannot read, as in `paths.map(readFile)`. */
  handsOver(call: Node, name: string): void {
    if (this.mode !== "workflow" || name.startsWith("Promise.")) return;
    const effect = effectOfCall(name, 1);
    const isAsynchronous = (argument: Node): boolean => {
      if (!argument.getText().endsWith(name.split(".").at(-1) as string)) return false;
      const signatures = this.#project.checker.getTypeAtLocation(argument).getCallSignatures();
      return signatures.some((signature) => this.#isThenable(signature.getReturnType()));
    };
    if (effect) this.#refuseEffect(call, DOES[effect], effect);
    else if (argumentsOf(call).some(isAsynchronous)) this.#refuseEffect(call, GIVES_PROMISE);
  }

  #faultOfPromise(call: Node, name: string | undefined): string | undefined {
    if (this.#givesPromise(call)) return GIVES_PROMISE;
    return name && this.#settlesPromise(call) ? "settles a promise from outside the workflow" : undefined;
  }

  #isThenable(type: Type): boolean {
    const { checker } = this.#project;
    return presentTypes(type).some((member) => {
      const then = member.flags & TypeFlags.StructuredType ? member.getProperty("then") : undefined;
      return !!then && checker.getTypeOfSymbol(then).getCallSignatures().length > 0;
    });
  }

  #isPromise(node: Node): boolean {
    if (!this.#promises.has(node))
      this.#promises.set(node, this.#isThenable(this.#project.checker.getTypeAtLocation(node)));
    return this.#promises.get(node) as boolean;
  }

  /** Where there are no types, what is done with the result tells. */
  #givesPromise(call: Node): boolean {
    const user = userOf(call);
    if (this.#isPromise(call) || (isForOfStatement(user) && user.awaitModifier)) return true;
    const isChained = user.kind === SyntaxKind.PropertyAccessExpression && PROMISE_METHOD.test(nameOf(user) ?? "");
    return (
      (isAwaitExpression(user) || isChained) && !!(this.#project.checker.getTypeAtLocation(call).flags & TypeFlags.Any)
    );
  }

  /** Whether it stands in a `new Promise`, and is given a function or the promise's own `resolve`. */
  #settlesPromise(call: Node): boolean {
    const executor = functionAround(call);
    if (executor?.parent.kind !== SyntaxKind.NewExpression || calleeOf(executor.parent).getText() !== "Promise")
      return false;
    const settlers = parametersOf(executor).map(nameOf);
    const mentions = (node: Node): boolean =>
      node.kind === SyntaxKind.Identifier ? settlers.includes(keyOf(node)) : !!node.forEachChild(mentions);
    return argumentsOf(call).some(mentions);
  }

  /** The language's own functions only pass on promises that were made elsewhere, as `Promise.all` and `Map.get` do. */
  #isOfLanguage(call: Node, name: string | undefined, isOnList = false): boolean {
    const callee = calleeOf(call);
    const method = nameOf(callee) ?? "";
    if (callee.kind === SyntaxKind.ImportKeyword || method === "call" || method === "apply") return false;
    if (PROMISE_METHOD.test(method) || /^(queueMicrotask|structuredClone|console\.)/.test(name ?? "")) return true;
    const path = this.#project.checker.getResolvedSignature(call)?.declaration?.path;
    return path ? isLibraryFile(path) && !path.includes("/@types/node/") : isOnList || method === "reduce";
  }

  #refuseEffect(node: Node, does: string, effect?: Effect): void {
    if (this.mode !== "workflow") return;
    const { flow } = this.#workflow;
    const step = `await ${flow}.step("${stepNameOf(node)}", () => ${quote(node)})`;
    const remedies = { clock: `Use ${flow}.now, or write: ${step}`, timer: `Write: await ${flow}.sleep("5s")` };
    const remedy = effect === "clock" || effect === "timer" ? remedies[effect] : `Write: ${step}`;
    this.#refuse(
      node,
      `${quote(node)} ${does}. Outside a step that is not recorded, so each replay would do it anew.`,
      remedy,
    );
  }

  #refuse(node: Node, fault: string, remedy: string): void {
    const { name, declaration } = this.#workflow;
    const isInWorkflow = (each: Node | undefined): boolean =>
      !!each && (each === declaration || isInWorkflow(functionAround(each)));
    const from = isInWorkflow(node) ? undefined : this.#calls.findLast(isInWorkflow);
    const way = from ? ` The workflow ${name} reaches it from ${this.#project.placeOf(from)}.` : "";
    const place = `${node.getSourceFile().fileName}:${node.getStart()}`;
    if (!this.problems.has(place))
      this.problems.set(place, new Problem("unrecorded-effect", `${fault}${way} ${remedy}`, node));
  }
}
