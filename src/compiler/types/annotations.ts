import {
  type Decorator,
  isCallExpression,
  isDecorator,
  isModifier,
  type Node,
  type SourceFile,
  SyntaxKind,
} from "typescript/ast";
import { type Checker, SymbolFlags } from "typescript/sync";
import { type Comment, commentsFrom, type Doc, isDocComment, joinDocs, parseDoc } from "./doc-comment.ts";
import { isOptionLike } from "./options.ts";
import { Problem } from "./problem.ts";

/** A declaration that is marked `@AITool`, in either form. */
export interface Annotation {
  node: Node;
  decorator?: Decorator;
  doc: Doc;
}

const ANNOTATION_FILE = /\/types\/core\/annotation\.d\.ts$/;

const parse = ({ text }: Comment): Doc => parseDoc(text, isOptionLike);
const hasTag = (comment: Comment): boolean =>
  isDocComment(comment) && parse(comment).tags.some(({ name }) => name === "aitool");
const isNearMiss = (comment: Comment): boolean =>
  !isDocComment(comment) && /^[/*\s]*@aitool\b(?!\s*\()/im.test(comment.text);

/** The comments that belong to a declaration: the last before it, any from `@AITool` on, and those among its decorators. */
function docOf(node: Node, source: string): Doc {
  const before = commentsFrom(source, node.pos).filter(isDocComment);
  const among = ((node as { modifiers?: Node[] }).modifiers ?? []).flatMap(({ end }) => commentsFrom(source, end));
  const first = before.findIndex(hasTag);
  // Options in the comment just above still count: dropping an `@approval` would be unsafe.
  const above =
    first > 0 && parse(before[first - 1] as Comment).tags.some(({ name }) => isOptionLike(name) && name !== "name");
  return joinDocs([...before.slice(above ? first - 1 : first), ...among.filter(isDocComment)].map(parse));
}

function isOurs(checker: Checker, decorator: Decorator): boolean {
  const callee = isCallExpression(decorator.expression) ? decorator.expression.expression : decorator.expression;
  const named = checker.getSymbolAtLocation(callee);
  const symbol = named && named.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(named) : named;
  if (symbol?.declarations.some(({ path }) => ANNOTATION_FILE.test(path))) return true;
  if (!/(^|\.)aitool$/i.test(callee.getText())) return false;
  throw new Problem(
    "ineffective-annotation",
    `This is not agentfold's decorator. Add: import { AITool } from "agentfold";`,
    decorator,
  );
}

/** Finds every annotation, wherever it stands. Only the parts of the tree that hold an "@" are visited. */
export function findAnnotations(
  checker: Checker,
  file: SourceFile,
  report: (problem: Problem, at?: number) => void,
): Annotation[] {
  const source = file.text;
  const found = new Map<Node, Annotation>();
  const seen = new Set<number>();
  const marks = [...source.matchAll(/@[\w$]/g)].map(({ index }) => index);
  const annotate = (node: Node): Annotation => {
    if (!found.has(node)) found.set(node, { node, doc: docOf(node, source) });
    return found.get(node) as Annotation;
  };

  function readComments(from: number, owner: Node | undefined): void {
    for (const comment of commentsFrom(source, from)) {
      if (seen.size === seen.add(comment.start).size || !/@aitool/i.test(comment.text)) continue;
      const refuse = (message: string): void => report(new Problem("ineffective-annotation", message), comment.start);
      if (isNearMiss(comment)) refuse("@AITool counts only in a doc comment. Write /** @AITool */.");
      else if (hasTag(comment) && owner) annotate(owner);
      else if (hasTag(comment)) refuse("No function follows this @AITool. Move it to one, or remove it.");
    }
  }

  function visit(node: Node, within: number[]): void {
    if (isDecorator(node)) {
      try {
        if (isOurs(checker, node)) annotate(node.parent).decorator = node;
      } catch (error) {
        if (!(error instanceof Problem)) throw error;
        report(error);
      }
    }
    let next = 0;
    node.forEachChild((child) => {
      while ((within[next] ?? Infinity) < child.pos) next++;
      const first = next;
      while ((within[next] ?? Infinity) < child.end) next++;
      if (next > first) {
        const isHead = isDecorator(child) || isModifier(child) || child === (node as { name?: Node }).name;
        readComments(child.pos, child.kind === SyntaxKind.EndOfFile ? undefined : isHead ? node : child);
        visit(child, within.slice(first, next));
      }
      // A comment before a closing brace belongs to no node.
      if (next < within.length && /^\s*}/.test(afterComments(source, child.end))) readComments(child.end, undefined);
    });
  }

  visit(file, marks);
  return [...found.values()];
}

function afterComments(source: string, from: number): string {
  const last = commentsFrom(source, from).at(-1);
  return last ? source.substr(last.start + last.text.length, 200) : "";
}
