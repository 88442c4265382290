// The methods that a re-exported class has from its bases, with the types that it gives them.
import { type ClassLikeDeclaration, isClassLikeDeclaration, type Node } from "typescript/ast";
import type { Checker, Signature, Type } from "typescript/sync";
import { mayHoldTools } from "./annotations.ts";
import { Problem } from "./problem.ts";
import { type Behind, SchemaFinder } from "./schemas-behind.ts";
import { resolveUnlessLibrary } from "./symbols.ts";
import { basesOf, mentions, parametersOf, partsOf, typeNodeOf } from "./syntax.ts";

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

/** The class that these declare, if it extends another. */
export const subclassIn = (declarations: Node[]): ClassLikeDeclaration | undefined =>
  declarations
    .map((node) => partsOf(node).initializer ?? node)
    .filter(isClassLikeDeclaration)
    .find((node) => basesOf(node).length);

/** What the class does not override, of the files that may hold tools. */
export function inheritedBy(checker: Checker, heir: ClassLikeDeclaration): InheritedMember[] {
  const symbol = checker.getTypeAtLocation(heir).getSymbol();
  const properties = symbol ? checker.getDeclaredTypeOfSymbol(symbol).getProperties() : [];
  return properties.flatMap((property) =>
    property.declarations
      .flatMap((handle) => resolveUnlessLibrary(handle) ?? [])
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
  return { signature, types: new Map(types), behind: new SchemaFinder(checker).behind(basesOf(heir)[0]) };
}

/** The parameters that still depend on a type parameter of `owner`, whose instance may want more than they check. */
export function unboundWarnings(
  checker: Checker,
  owner: Node,
  declaration: Node | undefined,
  instantiation?: Instantiation,
): Problem[] {
  if (!isClassLikeDeclaration(owner) || !owner.typeParameters?.length) return [];
  const { typeParameters, name } = owner;
  return parametersOf(declaration).flatMap((parameter) => {
    const type = instantiation?.types.get(parameter);
    const written = type ? checker.typeToString(type) : (typeNodeOf(parameter)?.getText() ?? "");
    const unbound = typeParameters.find((each) => mentions(written, each.name.text))?.name.text;
    const message = `The parameter "${parameter.name.getText()}" depends on ${unbound}, which ${name?.text ?? "its class"} leaves open, so it is not checked against what the instance expects. Re-export a subclass that fills in ${unbound}, in place of this class.`;
    return unbound ? [new Problem("shapeless-type", message, parameter)] : [];
  });
}
