import fs from "node:fs";
import path from "node:path";
import { parseTsconfig } from "get-tsconfig";
import type { Program } from "typescript/sync";
import { DECLARATION_FILE } from "../project/files.ts";
import { packageFile } from "../project/package-files.ts";
import type { CheckerProcess } from "./checker.ts";
import { maskOwnTags } from "./doc-comment.ts";

// The user's own options are left out, so that every TypeScript version and style gives the same schemas.
const OPTIONS = {
  strict: true,
  allowJs: true,
  checkJs: true,
  target: "esnext",
  module: "preserve",
  moduleDetection: "force",
  allowImportingTsExtensions: true,
  resolveJsonModule: true,
  skipLibCheck: true,
  noEmit: true,
  lib: ["esnext"],
  types: [],
};

/** `baseUrl` is gone from TypeScript 7, so it is folded into absolute paths. */
function pathsFrom(tsconfig: string, onRead: (file: string) => void): Record<string, string[]> {
  const cache = new Map<string, string>();
  const { compilerOptions = {} } = parseTsconfig(tsconfig, cache);
  for (const key of cache.keys()) {
    const file = /^readFileSync:(.*):utf8$/.exec(key)?.[1];
    if (file) onRead(file);
  }
  const { baseUrl, paths = {} } = compilerOptions;
  // Where `paths` was written, when that was in a file that this one extends.
  const [implicitBase] = Object.getOwnPropertySymbols(compilerOptions).map((symbol) =>
    Reflect.get(compilerOptions, symbol),
  );
  const base = path.resolve(path.dirname(tsconfig), baseUrl ?? implicitBase ?? ".");
  const patterns = Object.entries({ ...(baseUrl && { "*": ["*"] }), ...paths });
  return Object.fromEntries(
    patterns.map(([pattern, targets]) => [pattern, targets.map((target) => path.resolve(base, target))]),
  );
}

function maskedScripts(program: Program): [file: string, text: string][] {
  const scripts = program.getSourceFileNames().filter((file) => /\.[cm]?js$/.test(file));
  return scripts.flatMap((file): [string, string][] => {
    const text = new TextDecoder().decode(fs.readFileSync(file));
    const masked = maskOwnTags(text);
    return masked === text ? [] : [[file, masked]];
  });
}

export function createProgram(
  checker: CheckerProcess,
  root: string,
  files: string[],
  tsconfig: string | undefined,
  onRead: (file: string) => void,
): Program {
  const { api } = checker;
  const paths = {
    ...(tsconfig && pathsFrom(tsconfig, onRead)),
    agentfold: [packageFile("types/core/api/tool-api.d.ts")],
    "agentfold/client": [packageFile("types/client/index.d.ts")],
  };
  const globals = tsconfig ? api.parseConfigFile(tsconfig).fileNames.filter((file) => DECLARATION_FILE.test(file)) : [];
  const roots = [...files, ...globals, packageFile("agentfold-ambient.d.ts")];
  const { options } = api.parseJsonConfigFileContent(
    { compilerOptions: { ...OPTIONS, paths }, files: roots },
    { configDirectory: root },
  );
  const program = checker.hold(api.createProgram(roots, options as never));
  const masked = maskedScripts(program);
  if (!masked.length) return program;
  const snapshot = api.createSnapshot({
    fileSystem: { kind: "layer", files: Object.fromEntries(masked) },
    createPrograms: [{ rootFiles: roots, compilerOptions: options as never }],
  });
  return checker.hold(snapshot).operation.createdPrograms[0];
}
