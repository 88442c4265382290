// The methods that a re-exported class has from its bases, with the types that it gives them.
import {
  type ClassLikeDeclaration,
  isClassDeclaration,
  isClassExpression,
  type Node,
  SyntaxKind,
} from "typescript/ast";
import type { Checker, Signature, Type } from "typescript/sync";
import { isLibraryFile, typeNodeOf } from "./member-docs.ts";
import { Problem } from "./problem.ts";
import { type Behind, SchemaFinder } from "./schemas-behind.ts";

/** A function's types, once a subclass has filled in the type parameters of its class. */
export interface Instantiation {
  signature: Signature;
  /** By the parameter's declaration. */
  types: Map<Node | undefined, Type>;
  /** The schemas behind the subclass's type arguments. */
  behind?: Behind;
}

export interface InheritedMember {
  /** In a base class. */
  node: Node;
  heir: ClassLikeDeclaration;
  type: Type;
}

const baseOf = ({ heritageClauses }: ClassLikeDeclaration): Node | undefined =>
  heritageClauses?.find(({ token }) => token === SyntaxKind.ExtendsKeyword)?.types[0];

/** The class that these declare, if it extends another. */
export const subclassIn = (declarations: Node[]): ClassLikeDeclaration | undefined =>
  declarations
    .map((node) => (node as { initializer?: Node }).initializer ?? node)
    .filter((node) => isClassDeclaration(node) || isClassExpression(node))
    .find(baseOf);

export const mayHoldTools = (node: Node): boolean => /ai[-_]?tool/i.test(node.getSourceFile().text);

/** What the class does not override, of the files that may hold tools. */
export function inheritedBy(checker: Checker, heir: ClassLikeDeclaration): InheritedMember[] {
  const symbol = checker.getTypeAtLocation(heir).getSymbol();
  const properties = symbol ? checker.getDeclaredTypeOfSymbol(symbol).getProperties() : [];
  return properties.flatMap((property) =>
    property.declarations
      .flatMap((handle) => (isLibraryFile(handle.path) ? [] : (handle.resolve() ?? [])))
      .filter((node) => node.parent !== heir && mayHoldTools(node))
      .map((node) => ({ node, heir, type: checker.getTypeOfSymbol(property) })),
  );
}

export function instantiate(checker: Checker, { heir, type }: InheritedMember, declaration: Node): Instantiation {
  const signatures = type.getNonNullableType().getCallSignatures();
  const signature = signatures.find((each) => each.declaration?.resolve() === declaration);
  if (!signature) {
    const message = `${heir.name?.text ?? "A subclass"} inherits this tool, but not by this signature. Mark one of the method's overloads, and give a property no type of its own.`;
    throw new Problem("unsupported-type", message);
  }
  const types = signature
    .getParameters()
    .map((parameter): [Node | undefined, Type] => [
      parameter.valueDeclaration?.resolve(),
      checker.getTypeOfSymbol(parameter),
    ]);
  return { signature, types: new Map(types), behind: new SchemaFinder(checker).behind(baseOf(heir)) };
}

/** The parameters that still depend on a type parameter of `owner`, whose instance may want more than they check. */
export function unboundWarnings(
  checker: Checker,
  owner: Node,
  parameters: readonly (Node & { name: Node })[],
  instantiation?: Instantiation,
): Problem[] {
  const { typeParameters, name } = owner as Partial<ClassLikeDeclaration>;
  if (!typeParameters?.length || !(isClassDeclaration(owner) || isClassExpression(owner))) return [];
  return parameters.flatMap((parameter) => {
    const type = instantiation?.types.get(parameter);
    const words = (type ? checker.typeToString(type) : (typeNodeOf(parameter)?.getText() ?? "")).split(/[^\w$]+/);
    const unbound = typeParameters.find((each) => words.includes(each.name.text))?.name.text;
    const message = `The parameter "${parameter.name.getText()}" depends on ${unbound}, which ${name?.text ?? "its class"} leaves open, so it is not checked against what the instance expects. Re-export a subclass that fills in ${unbound}, in place of this class.`;
    return unbound && parameter.name.getText() !== "this" ? [new Problem("shapeless-type", message, parameter)] : [];
  });
}
