import { distance } from "fastest-levenshtein";
import {
  type Decorator,
  isCallExpression,
  isObjectLiteralExpression,
  isPropertyAssignment,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import type { Checker } from "typescript/sync";
import type { ToolPolicy } from "../../core/config/definition.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import { constantOf, initializerOf } from "./constant.ts";
import { checkSpelling } from "./constraints.ts";
import {
  type Doc,
  descriptionOf,
  isConstraint,
  isInlineTag,
  namedDocs,
  OPTION_TAGS,
  POLICY_TAGS,
} from "./doc-comment.ts";
import { Problem } from "./problem.ts";
import { unwrap } from "./syntax.ts";

export interface Options extends ToolPolicy {
  name?: string;
  description?: string;
}

const ROLE = /^[\p{L}\p{N}_][^"'`()[\]{}|&;=]*$/u;
const POLICY_TAG_IN_TEXT = new RegExp(`(?<![\`\\w])@(${POLICY_TAGS.join("|")})\\b`, "i");

/** Also in the singular, such as `@role`. */
export const isPolicyTag = (name: string): boolean => POLICY_TAGS.includes(name) || POLICY_TAGS.includes(`${name}s`);

/** A misspelt guard must not leave a tool unguarded. */
const misspells = (name: string): boolean =>
  !isInlineTag(name) &&
  (/approv|^roles?[-_]|^(requir|allow|need|has).*roles?$/.test(name) ||
    POLICY_TAGS.some((guard) => distance(name, guard) <= (guard.length > 5 ? 2 : 1)));

export const isOptionLike = (name: string): boolean => isInlineTag(name) || misspells(name);

function refuse(message: string, node?: Node): never {
  throw new Problem("invalid-annotation", message, node);
}

function toMilliseconds(value: unknown, node?: Node): number {
  const milliseconds = typeof value === "string" ? parseDuration(value) : value;
  return typeof milliseconds === "number" && milliseconds > 0
    ? milliseconds
    : refuse(`timeout must be ${DURATION_RULE}.`, node);
}

const toCount = (value: unknown, node?: Node): number =>
  Number.isInteger(value) && Number(value) > 0
    ? Number(value)
    : refuse("concurrency must be a whole number of at least 1.", node);

function fromTags(doc: Doc): Options {
  const options: Options = {};
  const ofParameters = new Set([...namedDocs(doc).values()].flatMap(({ tags }) => tags));
  const buried = [doc, ...doc.tags].map(({ text }) => POLICY_TAG_IN_TEXT.exec(text)?.[0]).find(Boolean);
  if (buried)
    refuse(`${buried} is not read as a tag here. Put it on a line of its own, or in backticks to mention it.`);
  for (const tag of doc.tags) {
    const { name, text } = tag;
    if (misspells(name))
      refuse(`@${name} is not an option.${didYouMean(name, OPTION_TAGS) || ` Use one of: ${OPTION_TAGS.join(", ")}.`}`);
    if (isConstraint(tag) && !ofParameters.has(tag))
      refuse(`@${name} belongs to a parameter. Put it in that parameter's comment, or after its @param.`);
    if (!isConstraint(tag)) checkSpelling(tag);
    if (name === "aitool") {
      if (text.startsWith("("))
        refuse("In a comment, @AITool takes no brackets. Write the description after it, and options as tags.");
      options.description = /^"([^"]*)"$/.exec(text)?.[1] ?? (text.replace(/^[-:.,](\s+|$)/, "") || undefined);
    } else if (name === "name") options.name = text;
    else if (name === "timeout") options.timeoutMs = toMilliseconds(text);
    else if (name === "concurrency") options.concurrency = toCount(Number(text));
    else if (name === "approval" || name === "idempotent" || name === "hidden" || name === "background") {
      if (text)
        refuse(
          `@${name} takes no text, but "${text.split("\n")[0]}" follows it. A condition needs the decorator; a description goes before the tags.`,
        );
      options[name] = true;
    } else if (name === "roles" || name === "approvers") {
      const roles = text.split(/[\s,]+/).filter(Boolean);
      if (!roles.length || text.includes("\n") || !roles.every((role) => ROLE.test(role)))
        refuse(
          `@${name} takes one line of plain role names, as in "@${name} a b". A description goes before the tags.`,
        );
      options[name] = [...(options[name] ?? []), ...roles];
    }
  }
  return options;
}

function readOption(checker: Checker, key: string, node: Node): Options {
  const value = node.kind === SyntaxKind.MethodDeclaration ? undefined : constantOf(checker, node);
  if (key === "approval" && value === undefined) return { approval: "decorator" };
  const check = (isValid: boolean, rule: string): Options =>
    isValid
      ? { [key]: value }
      : refuse(`${key} must be ${rule}, written out or in a const: it is read at build time.`, node);
  if (key === "name" || key === "description") return check(typeof value === "string", "text");
  if (key === "approval" || key === "idempotent" || key === "hidden" || key === "background")
    return check(typeof value === "boolean", "true or false");
  if (key === "concurrency") return { concurrency: toCount(value, node) };
  if (key === "timeout") return { timeoutMs: toMilliseconds(value, node) };
  if (key !== "roles" && key !== "approvers")
    refuse(`"${key}" is not an option.${didYouMean(key, [...OPTION_TAGS, "description"])}`, node);
  return check(
    Array.isArray(value) && value.length > 0 && value.every((role) => typeof role === "string"),
    "a list of one or more roles",
  );
}

function fromDecorator(checker: Checker, decorator: Decorator): Options {
  const expression = unwrap(decorator.expression);
  const [argument, extra] = isCallExpression(expression) ? expression.arguments : [];
  if (extra) refuse("@AITool takes one argument: a description, or an object of options.", extra);
  if (!argument) return {};
  const node = unwrap(initializerOf(checker, unwrap(argument)) ?? argument);
  if (!isObjectLiteralExpression(node)) return readOption(checker, "description", argument);
  const options = node.properties.map((property) => {
    if (!("name" in property && property.name && "text" in property.name))
      return refuse("Write each option out: they are read at build time.", argument);
    const isShorthand = property.kind === SyntaxKind.ShorthandPropertyAssignment;
    return readOption(
      checker,
      property.name.text,
      isPropertyAssignment(property) ? property.initializer : isShorthand ? property.name : property,
    );
  });
  return Object.assign({}, ...options);
}

export function readOptions(checker: Checker, doc: Doc, decorator: Decorator | undefined): Options {
  const tagged = fromTags(doc);
  const decorated = decorator ? fromDecorator(checker, decorator) : {};
  const twice = (["roles", "approvers"] as const).find((key) => tagged[key] && decorated[key]);
  if (twice) refuse(`${twice} is given both in the decorator and as a tag. Keep one of them.`, decorator);
  const options = { ...tagged, ...decorated };
  if (options.approval === false && (options.approvers || tagged.approval)) {
    refuse("approval is false, but approvers or @approval ask for it. Keep one of them.", decorator);
  }
  if (tagged.hidden && !options.hidden)
    refuse("hidden is false, but the comment says @hidden. Keep one of them.", decorator);
  if (options.background && options.hidden)
    refuse("@background is for a model's calls, and no model can call a @hidden tool. Keep one of them.", decorator);
  if (tagged.approval || (options.approvers && !options.approval)) options.approval = true;
  return { ...options, description: options.description ?? descriptionOf(doc) };
}
