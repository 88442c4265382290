import {
  type Decorator,
  isCallExpression,
  isDecorator,
  isModifier,
  type Node,
  type SourceFile,
  SyntaxKind,
} from "typescript/ast";
import type { Checker } from "typescript/sync";
import { type Comment, commentsFrom, type Doc, isDocComment, joinDocs, parseDoc } from "./doc-comment.ts";
import { isOptionLike } from "./options.ts";
import { Problem } from "./problem.ts";
import { faultInTag, policyTagIn } from "./stray-tags.ts";
import { keyOf, partsOf, unwrap } from "./syntax.ts";

/** A declaration that is marked `@AITool`, in either form. */
export interface Annotation {
  node: Node;
  decorator?: Decorator;
  doc: Doc;
}

const ANNOTATION_FILE = /\/types\/core\/api\/annotation\.d\.ts$/;

const parse = ({ text }: Comment): Doc => parseDoc(text, isOptionLike);
const hasTag = (comment: Comment): boolean =>
  isDocComment(comment) && /@aitool/i.test(comment.text) && parse(comment).tags.some(({ name }) => name === "aitool");

/** The comments that belong to a declaration: the last before it, any from `@AITool` on, and those among its decorators. */
function commentsOf(node: Node, source: string): Comment[] {
  const before = commentsFrom(source, node.pos).filter(isDocComment);
  const among = (partsOf(node).modifiers ?? []).flatMap(({ end }) => commentsFrom(source, end));
  const first = before.findIndex(hasTag);
  // Options in the comment just above still count, unless that one declares a type.
  const names = first > 0 ? parse(before[first - 1] as Comment).tags.map(({ name }) => name) : [];
  const above =
    names.some((name) => isOptionLike(name) && name !== "name") &&
    !names.some((name) => /^(typedef|callback)$/.test(name));
  return [...before.slice(above ? first - 1 : first), ...among.filter(isDocComment)];
}

/** Whether it is worth looking for annotations in the file that holds `node`. */
export const mayHoldTools = (node: Node): boolean => /ai[-_]?tool/i.test(node.getSourceFile().text);

/** Goes by the type, so that `AITool` is recognised under any name. */
const isFromUs = (checker: Checker, node: Node): boolean =>
  checker
    .getTypeAtLocation(node)
    ?.getSymbol()
    ?.declarations.some(({ path, kind }) => kind === SyntaxKind.FunctionDeclaration && ANNOTATION_FILE.test(path)) ??
  false;

/** Finds the annotations of one file, and reports whatever looks like one and would have no effect. */
class Search {
  readonly found = new Map<Node, Annotation>();
  readonly #checker: Checker;
  readonly #source: string;
  readonly #report: (problem: Problem, at?: number) => void;
  /** By position, each with the node that follows it. */
  readonly #comments = new Map<number, { comment: Comment; owner?: Node }>();
  readonly #used = new Set<number>();

  constructor(checker: Checker, file: SourceFile, report: (problem: Problem, at?: number) => void) {
    this.#checker = checker;
    this.#source = file.text;
    this.#report = report;
    // Only the parts of the tree that hold one of these are visited.
    const marks = [...file.text.matchAll(/@|\bAITool\s*\(/g)].map(({ index }) => index);
    this.#visit(file, marks);
    this.#readComments();
  }

  #refuse(message: string, at: number): void {
    this.#report(new Problem("ineffective-annotation", message), at);
  }

  #annotate(node: Node): Annotation {
    if (!this.found.has(node)) {
      const comments = commentsOf(node, this.#source);
      for (const { start } of comments) this.#used.add(start);
      this.found.set(node, { node, doc: joinDocs(comments.map(parse)) });
    }
    return this.found.get(node) as Annotation;
  }

  #visit(node: Node, within: number[]): void {
    if (isDecorator(node)) this.#readDecorator(node);
    else if (isCallExpression(node)) this.#readCall(node, node.expression);
    let next = 0;
    let end = node.pos;
    node.forEachChild((child) => {
      while ((within[next] ?? Infinity) < child.pos) next++;
      const first = next;
      while ((within[next] ?? Infinity) < child.end) next++;
      this.#noteBetween(end, child.pos);
      end = Math.max(end, child.end);
      if (next === first) return;
      const isHead = isDecorator(child) || isModifier(child) || child === partsOf(node).name;
      const owner = child.kind === SyntaxKind.EndOfFile ? undefined : isHead ? node : child;
      for (const comment of commentsFrom(this.#source, child.pos))
        if (!this.#comments.get(comment.start)?.owner) this.#comments.set(comment.start, { comment, owner });
      this.#visit(child, within.slice(first, next));
    });
    // A literal's text is no comment, whatever it looks like.
    if (keyOf(node) === undefined) this.#noteBetween(end, node.end);
  }

  /** A comment before punctuation, such as a closing brace, belongs to no node. */
  #noteBetween(from: number, to: number): void {
    for (const { index, 0: text } of this.#source.slice(from, Math.max(0, to)).matchAll(/\/\/.*|\/\*[\s\S]*?\*\//g)) {
      if (!this.#comments.has(from + index))
        this.#comments.set(from + index, { comment: { start: from + index, text } });
    }
  }

  #readDecorator(decorator: Decorator): void {
    const expression = unwrap(decorator.expression);
    const callee = isCallExpression(expression) ? expression.expression : expression;
    const refuse = (message: string): void => this.#refuse(message, decorator.getStart());
    if (isFromUs(this.#checker, callee)) {
      const annotation = this.#annotate(decorator.parent);
      if (annotation.decorator) refuse("This method has @AITool twice. Put all of its options in one.");
      annotation.decorator = decorator;
    } else if (/(^|\.)aitool$/i.test(callee.getText())) {
      refuse(`This is not agentfold's decorator. Add: import { AITool } from "agentfold";`);
    } else if (this.#checker.getTypeAtLocation(expression)?.getAliasSymbol()?.name === "AIToolDecorator") {
      refuse("A decorator made from AITool cannot be read at build time. Write @AITool(…) here.");
    }
  }

  #readCall(call: Node, callee: Node): void {
    let { parent } = call;
    while (parent.kind === SyntaxKind.ParenthesizedExpression) parent = parent.parent;
    if (isDecorator(parent) || !this.#source.endsWith("AITool", callee.end) || !isFromUs(this.#checker, callee)) return;
    this.#refuse("Calling AITool makes no tool. Write @AITool on a method, or /** @AITool */.", call.getStart());
  }

  #readComments(): void {
    const comments = [...this.#comments.values()].filter(({ comment }) => comment.text.includes("@"));
    for (const { comment, owner } of comments) {
      const isTagged = hasTag(comment);
      const fault = faultInTag(comment, isTagged);
      if (fault) this.#refuse(fault, comment.start);
      else if (isTagged && owner) this.#annotate(owner);
      else if (isTagged) this.#refuse("No function follows this @AITool. Move it to one, or remove it.", comment.start);
      if (fault || isTagged) this.#used.add(comment.start);
    }
    for (const { comment } of this.found.size ? comments : []) {
      const name = this.#used.has(comment.start) ? undefined : policyTagIn(comment);
      if (name)
        this.#refuse(
          `@${name} has no effect here. Move it into a tool's own doc comment, or remove it.`,
          comment.start,
        );
    }
  }
}

export const findAnnotations = (
  checker: Checker,
  file: SourceFile,
  report: (problem: Problem, at?: number) => void,
): Annotation[] => [...new Search(checker, file, report).found.values()].sort((a, b) => a.node.end - b.node.end);
