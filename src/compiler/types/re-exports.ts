import { isExportAssignment, isExportDeclaration, type Node, type SourceFile, SyntaxKind } from "typescript/ast";
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from "typescript/sync";
import { mayHoldTools } from "./annotations.ts";
import { subclassIn } from "./inherited.ts";
import { originalOf } from "./symbols.ts";

export interface ReExport {
  exportName: string;
  /** Of the function, class or variable. */
  declarations: Node[];
  /** Where the re-exporting file names it. */
  at: number;
}

const TYPE_ONLY_KINDS = [SyntaxKind.InterfaceDeclaration, SyntaxKind.TypeAliasDeclaration, SyntaxKind.SourceFile];

/** The checker's own list also has what `export type *` gives, which is not there at run time. */
function exportsOf(checker: Checker, module: TypeSymbol, seen: Set<number>): TypeSymbol[] {
  if (seen.has(module.id)) return [];
  seen.add(module.id);
  const starred = module.declarations
    .flatMap((handle) => [...((handle.resolve() as Partial<SourceFile>).statements ?? [])])
    .filter(isExportDeclaration)
    .filter(({ exportClause, isTypeOnly }) => !exportClause && !isTypeOnly)
    .flatMap(({ moduleSpecifier }) => (moduleSpecifier && checker.getSymbolAtLocation(moduleSpecifier)) ?? [])
    .flatMap((other) => exportsOf(checker, other, seen))
    .filter(({ name }) => name !== "default");
  return [...new Map([...starred, ...module.getExports().values()].map((symbol) => [symbol.name, symbol])).values()];
}

/** The values that a file exports and other files declare, by those files. */
export function findReExports(checker: Checker, file: SourceFile): Map<SourceFile, ReExport[]> {
  const found = new Map<SourceFile, ReExport[]>();
  const statements = file.statements.filter((each) => isExportDeclaration(each) || isExportAssignment(each));
  const module = statements.length ? checker.getSymbolOfSourceFile(file.fileName) : undefined;
  for (const exported of module ? exportsOf(checker, module, new Set()) : []) {
    const isAlias = exported.flags & SymbolFlags.Alias;
    if (!((isAlias ? checker.getSymbolFlags(exported, true) : exported.flags) & SymbolFlags.Value)) continue;
    const declarations = (originalOf(checker, exported)?.declarations ?? [])
      .filter(({ kind }) => !TYPE_ONLY_KINDS.includes(kind))
      .flatMap((handle) => handle.resolve() ?? []);
    const origin = declarations[0]?.getSourceFile();
    if (!origin || origin === file || !(mayHoldTools(origin) || subclassIn(declarations))) continue;
    const named = isAlias ? exported.declarations[0]?.resolve() : undefined;
    const at = (named?.getSourceFile() === file ? named : (statements[0] as Node)).getStart();
    found.set(origin, [...(found.get(origin) ?? []), { exportName: exported.name, declarations, at }]);
  }
  return found;
}

/** Whether the annotated `node` is the re-exported function, or a member of the re-exported class. */
export function isPartOf(node: Node, { declarations }: ReExport): boolean {
  const { declarationList } = node as { declarationList?: { declarations: Node[] } };
  const owners = [node, declarationList?.declarations[0], node.parent, node.parent.parent];
  return owners.some((owner) => owner && declarations.includes(owner));
}
