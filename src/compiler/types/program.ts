import fs from "node:fs";
import path from "node:path";
import type { API, CreateProgramOptions, ModuleResolver, Program } from "typescript/sync";
import { DECLARATION_FILE } from "../project/files.ts";
import { packageFile } from "../project/package-files.ts";
import type { Tsconfig, Tsconfigs } from "../project/tsconfigs.ts";
import type { CheckerProcess } from "./checker.ts";
import { maskOwnTags } from "./doc-comment.ts";

// Of the user's own options, only those for finding modules count, so that every version and style gives the same schemas.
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

interface ProgramRequest {
  root: string;
  files: string[];
  tsconfig: Tsconfig | undefined;
  tsconfigs: Tsconfigs;
  /** Compiler options in place of ours. */
  overrides?: object;
  /** In place of what these files hold. */
  texts?: [file: string, text: string][];
}

function optionsFor(api: API, { root, files, tsconfig, overrides }: ProgramRequest, paths = tsconfig?.paths): never {
  const compilerOptions = {
    ...OPTIONS,
    customConditions: tsconfig?.options.customConditions,
    paths: {
      ...paths,
      agentfold: [packageFile("types/core/api/tool-api.d.ts")],
      "agentfold/client": [packageFile("types/client/index.d.ts")],
    },
    ...overrides,
  };
  return api.parseJsonConfigFileContent({ compilerOptions, files }, { configDirectory: root }).options as never;
}

/** One program has one set of `paths`, but each package of a workspace may have its own. */
function resolverByProject(checker: CheckerProcess, request: ProgramRequest): ModuleResolver {
  const { api } = checker;
  const resolvers = new Map<Tsconfig | undefined, ModuleResolver>();
  const resolver = api.createModuleResolver(optionsFor(api, request), {
    resolveModuleName(name, folder, mode, { snapshot }) {
      const tsconfig = request.tsconfigs.of(path.join(folder, "index.ts"));
      if (!resolvers.has(tsconfig))
        resolvers.set(
          tsconfig,
          checker.hold(api.createModuleResolver(optionsFor(api, request, tsconfig?.paths ?? {}))),
        );
      const found = resolvers.get(tsconfig)?.resolveModuleName(name, folder, mode, { snapshot }).resolvedModule;
      return found ? { resolvedFileName: found.resolvedFileName, packageId: found.packageId } : {};
    },
  });
  return checker.hold(resolver);
}

function maskedScripts(program: Program): [file: string, text: string][] {
  const scripts = program.getSourceFileNames().filter((file) => /\.[cm]?js$/.test(file));
  return scripts.flatMap((file): [string, string][] => {
    const text = new TextDecoder().decode(fs.readFileSync(file));
    const masked = maskOwnTags(text);
    return masked === text ? [] : [[file, masked]];
  });
}

export function createProgram(checker: CheckerProcess, request: ProgramRequest): Program {
  const { api } = checker;
  const { files, tsconfig, tsconfigs } = request;
  if (tsconfig?.error) throw tsconfig.error;
  const included = tsconfig ? api.parseConfigFile(tsconfig.file).fileNames : [];
  const roots = [
    ...files,
    ...included.filter((file) => DECLARATION_FILE.test(file)),
    packageFile("agentfold-ambient.d.ts"),
  ];
  const compilerOptions = optionsFor(api, request);
  let program = checker.hold(api.createProgram(roots, compilerOptions));
  const hasOwnPaths = (file: string): boolean => {
    const other = DECLARATION_FILE.test(file) ? undefined : tsconfigs.of(path.normalize(file));
    return !!other && other !== tsconfig && Object.keys(other.paths).length > 0;
  };
  let options: CreateProgramOptions | undefined;
  if (program.getSourceFileNames().some(hasOwnPaths)) {
    options = { moduleResolver: resolverByProject(checker, request) };
    program = checker.hold(api.createProgram(roots, compilerOptions, options));
  }
  const masked = [...maskedScripts(program), ...(request.texts ?? [])];
  if (!masked.length) return program;
  const snapshot = api.createSnapshot({
    fileSystem: { kind: "layer", files: Object.fromEntries(masked) },
    createPrograms: [{ rootFiles: roots, compilerOptions, options }],
  });
  return checker.hold(snapshot).operation.createdPrograms[0];
}
