// How the running agent gets hold of a schema that a type names with `typeof`.
import { type Node, type SourceFile, SyntaxKind } from "typescript/ast";
import type { Checker, Symbol as TypeSymbol } from "typescript/sync";
import type { SchemaSource } from "../../core/config/definition.ts";
import { relativePath } from "../../core/system/paths.ts";
import { DECLARATION_FILE, isHidden } from "../project/files.ts";
import { readingOf } from "./own-code.ts";
import { originalOf } from "./symbols.ts";
import { hasModifier, keyOf, nameOf } from "./syntax.ts";

export type Place = Pick<SchemaSource, "module" | "path" | "addedExport">;

/** The names that lead from the top of a file to a declaration, and the statement there that holds it. */
function wayTo(declaration: Node): { names: string[]; statement: Node } | undefined {
  if (declaration.kind === SyntaxKind.ExportAssignment) return { names: ["default"], statement: declaration };
  let statement = declaration;
  while (/Binding|VariableDeclaration/.test(SyntaxKind[statement.kind] ?? "")) statement = statement.parent;
  const name = nameOf(declaration);
  if (!name) return undefined;
  if (statement.parent.kind === SyntaxKind.SourceFile) return { names: [name], statement };
  const isInNamespace =
    statement.parent.kind === SyntaxKind.ModuleBlock && hasModifier(statement, SyntaxKind.ExportKeyword);
  const outer = isInNamespace ? wayTo(statement.parent.parent) : undefined;
  return outer && { ...outer, names: [...outer.names, name] };
}

function placeIn(checker: Checker, file: SourceFile, path: string[], addedExport?: string): Place | undefined {
  const { root } = readingOf(checker);
  const isCommonJs = /\.c[jt]s$/.test(file.fileName) || /^module\.exports\b|^export =/m.test(file.text);
  if (isHidden(root, file.fileName) || (addedExport && isCommonJs)) return undefined;
  return { module: relativePath(root, file.fileName), path, ...(addedExport && { addedExport }) };
}

/** A declaration file has no code, so its package is imported in the way that the project's own files do it. */
function placeInPackage(checker: Checker, symbol: TypeSymbol, from: SourceFile): Place | undefined {
  const files = new Set([from]);
  for (const file of files) {
    for (const specifier of file.imports) {
      const module = checker.getSymbolAtLocation(specifier);
      const handle = module?.declarations.find(({ kind }) => kind === SyntaxKind.SourceFile);
      if (!module || !handle) continue;
      if (!DECLARATION_FILE.test(handle.path)) {
        files.add(handle.resolve() as Node as SourceFile);
        continue;
      }
      const exported = checker.getExportsOfModule(module).find((each) => originalOf(checker, each)?.id === symbol.id);
      if (!exported) continue;
      const text = keyOf(specifier);
      const name = `schemas of ${text}`;
      const added = `export * as ${JSON.stringify(name)} from ${JSON.stringify(text)};`;
      return placeIn(checker, file, [name, exported.name], added);
    }
  }
  return undefined;
}

/** Undefined for a value that no module can export, such as a function's own. `from` is the file that is being read. */
export function placeOfValue(checker: Checker, symbol: TypeSymbol, from: SourceFile): Place | undefined {
  const declaration = symbol.valueDeclaration?.resolve();
  const file = declaration?.getSourceFile();
  if (file?.isDeclarationFile) return placeInPackage(checker, symbol, from);
  const way = declaration && wayTo(declaration);
  if (!file || !way || hasModifier(way.statement, SyntaxKind.DeclareKeyword)) return undefined;
  const [local, ...inner] = way.names as [string, ...string[]];
  if (hasModifier(way.statement, SyntaxKind.DefaultKeyword)) return placeIn(checker, file, ["default", ...inner]);
  if (local === "default" || hasModifier(way.statement, SyntaxKind.ExportKeyword))
    return placeIn(checker, file, way.names);
  const name = `schema ${local}`;
  return placeIn(checker, file, [name, ...inner], `export { ${local} as ${JSON.stringify(name)} };`);
}
