import fs from "node:fs";
import { isBuiltin } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure, Message, Metafile, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { relativePath } from "../../core/system/paths.ts";
import { isHidden, type ProjectFile } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import { packageFile } from "../project/package-files.ts";
import { asPackageImport, type PackageImport } from "../project/packages.ts";
import { TscOptions } from "./as-tsc.ts";
import { besideModule } from "./beside-module.ts";
import { esbuild } from "./esbuild.ts";
import { type Insertions, withInsertions } from "./insertions.ts";

export interface BundleJob {
  root: string;
  modules: ProjectFile[];
  /** Where the bundle will lie. Its source map and its imports are relative to this. */
  outFile: string;
  /** Where a file is found at run time: its copy, or else itself. */
  locate(real: string, inPackage?: PackageImport): string;
  onPackage?(found: PackageImport): void;
  /** Whether the bundle lies inside the project, and so finds its packages by name. */
  isInProject: boolean;
  inputs: Inputs;
  /** Modules that are imported from a URL, by the name that the code gives them. */
  outside?: Record<string, string>;
  withImports?: boolean;
  insertions?: Insertions;
  /** Statements to add to files, by their real path, so that they export the schemas behind types. */
  addedExports?: Record<string, string>;
  /** Those of our own modules that are loaded by name, like the user's. */
  ownModules?: string[];
}

export interface Bundle {
  /** Sets `__modules` to the loaders, by name. */
  code: string;
  map: string;
  sources: string[];
  /** On request: which of the sources each one imports, by path from the root. */
  imports?: Record<string, string[]>;
  /** With `imports`: whether loading the bundle loads a package. */
  loadsPackages?: boolean;
  /** The entries of a workspace's built packages, which stay outside the bundle but can change like the sources. */
  linked?: string[];
  diagnostics: Diagnostic[];
}

// Our own modules for tools, so that "agentfold" means the running copy whatever is installed.
export const OWN_MODULES: Record<string, string> = {
  agentfold: "lib/tool-api.mjs",
  "agentfold/client": "lib/client.mjs",
};

const DESCRIBER = /^agentfold\/(describe-\w+)$/;
const ownFileOf = (name: string): string | undefined =>
  Object.hasOwn(OWN_MODULES, name)
    ? OWN_MODULES[name]
    : DESCRIBER.test(name)
      ? name.replace(DESCRIBER, "lib/$1.mjs")
      : undefined;

// Webpack warns of import.meta.resolve unless it is destructured.
const BANNER = `const { createRequire: __createRequire } = process.getBuiltinModule("node:module");
const require = __createRequire(import.meta.url);
function __locate(place) {
  const url = ${besideModule("place")}.href;
  const filename = process.getBuiltinModule("node:url").fileURLToPath(url);
  const { resolve: resolvePackage } = import.meta;
  const resolve = (name) => /^\\.{0,2}\\//.test(name) ? new URL(name, url).href : resolvePackage(name);
  return { url, filename, dirname: process.getBuiltinModule("node:path").dirname(filename), resolve };
}`;

// What the generated code around the bundle uses. Naming these makes esbuild rename a user's own, such as a tool "process".
const RESERVED = `void [process, URL, Reflect, JSON, Object, Array, Map, RegExp, Number, isNaN, isFinite, encodeURIComponent,
  __createRequire, __locate, __definition, __createAgent];\n`;

const DEFINE = { "import.meta": "__meta", __dirname: "__meta.dirname", __filename: "__meta.filename" };
export const USES_META = /\bimport\s*\.\s*meta\b|\b__(dir|file)name\b/;

/** How the bundle refers to a file that stays outside it. */
function referenceTo(real: string, { locate, outFile }: BundleJob, asUrl: boolean, inPackage?: PackageImport): string {
  const place = relativePath(path.dirname(outFile), locate(real, inPackage));
  // On Windows, no relative path leads to another drive.
  if (path.isAbsolute(place)) return asUrl ? pathToFileURL(place).href : place;
  return `./${asUrl ? place.split("/").map(encodeURIComponent).join("/") : place}`;
}

/** An app imports one of these once, in its entry point, and its decorated classes count on that. */
const REFLECT_POLYFILL = /^(reflect-metadata|@abraham\/reflection)(\/|$)/;

/** What the bundler has learnt of the packages that it left outside. */
interface Outside {
  linked: Set<string>;
  polyfills: Set<string>;
}

function keepPackagesOutside(bundler: PluginBuild, job: BundleJob, { linked, polyfills }: Outside): void {
  const required = (target: string): OnResolveResult => ({ path: target, namespace: "commonjs" });
  bundler.onResolve(
    { filter: /^[^./]|\.node$/ },
    async ({ path: specifier, kind, resolveDir, importer, namespace, pluginData }) => {
      if (pluginData || path.isAbsolute(specifier)) return undefined;
      if (namespace === "commonjs" || isBuiltin(specifier) || specifier.startsWith("node:")) return { external: true };
      if (job.outside && Object.hasOwn(job.outside, specifier)) return { path: job.outside[specifier], external: true };
      if (ownFileOf(specifier)) return { path: specifier, namespace: "agentfold" };
      const { path: resolved } = await bundler.resolve(specifier, { kind, resolveDir, importer, pluginData: true });
      const found = resolved ? asPackageImport(specifier, resolved, resolveDir, job.root) : undefined;
      if (!found && !resolved.endsWith(".node")) return undefined;
      if (found) job.onPackage?.(found);
      if (found && !found.folder.split(path.sep).includes("node_modules")) linked.add(resolved);
      const isByName = found?.isReachable && job.isInProject;
      const imported = (): string => (isByName ? found.specifier : referenceTo(resolved, job, true, found));
      if (found && kind === "import-statement" && REFLECT_POLYFILL.test(specifier)) polyfills.add(imported());
      if (found?.isCommonJs === false) return { path: imported(), external: true };
      return required(isByName ? specifier : referenceTo(resolved, job, false, found));
    },
  );
  bundler.onResolve({ filter: /./, namespace: "commonjs" }, () => ({ external: true }));
  bundler.onLoad({ filter: /./, namespace: "commonjs" }, ({ path: target }) => ({
    contents: `module.exports = require(${JSON.stringify(target)});`,
  }));
  bundler.onLoad({ filter: /./, namespace: "agentfold" }, ({ path: name }) => ({
    contents: fs.readFileSync(packageFile(ownFileOf(name) as string)),
  }));
}

function readSources(bundler: PluginBuild, job: BundleJob, sources: string[], tsc: TscOptions): void {
  bundler.onLoad({ filter: /./, namespace: "file" }, async ({ path: file }) => {
    if (isHidden(job.root, file)) {
      const text = `${relativePath(job.root, file)} cannot be imported: names that start with a dot stay out of the build. Rename it, or use an environment variable.`;
      return { errors: [{ text, detail: "hidden-import" }] };
    }
    job.inputs.addImported(file);
    sources.push(file);
    const language = /\.[cm]?([jt]sx?)$/.exec(file)?.[1] as "js" | "ts" | undefined;
    if (!language) return undefined;
    const insertions = job.insertions?.[relativePath(job.root, file)];
    const source = fs.readFileSync(file, "utf8");
    const written = insertions ? withInsertions(source, insertions) : source;
    const text = (language.startsWith("ts") && (await tsc.compile(file, written, !!insertions))) || written;
    const added = job.addedExports?.[file];
    if (text === source && !added && !USES_META.test(text)) return undefined;
    // On the first line, so that line numbers stay as they are.
    const locator = USES_META.test(text)
      ? `var __meta = __locate(${JSON.stringify(referenceTo(file, job, true))});`
      : "";
    return { contents: `${locator}${text.replace(/^\uFEFF?#!/, "//")}\n${added ?? ""}`, loader: language };
  });
}

function toDiagnostic({ text, location, detail }: Message, { root, modules }: BundleJob): Diagnostic {
  const real = path.resolve(root, location?.file ?? "");
  const file = modules.find((module) => module.real === real)?.name ?? location?.file ?? "tools";
  const isMissing = text.startsWith("Could not resolve");
  const isUnresolved = isMissing || text.startsWith("No matching export");
  const code = typeof detail === "string" ? (detail as ErrorCode) : isUnresolved ? "unresolved-import" : "syntax-error";
  const message = isMissing
    ? `${text}. Check the path, or install the package.`
    : text.replace(
        /"agentfold:agentfold"(.*)/,
        '"agentfold"$1. Inside an agent, it offers only AITool, StepError and types.',
      );
  const inserted = /^var __meta = __locate\(".*?"\);/.exec(location?.lineText ?? "")?.[0].length ?? 0;
  const column = Math.max(0, (location?.column ?? 0) - inserted) + 1;
  return { severity: "error", code, message, file, line: location?.line ?? 1, column };
}

function importsIn({ inputs }: Metafile, root: string, sources: string[]): Record<string, string[]> {
  const imports = new Map(sources.map((file): [string, string[]] => [relativePath(root, file), []]));
  // A file is listed once for each query and each set of attributes that it is imported with.
  const fileOf = (listed: string): string => (imports.has(listed) ? listed : listed.replace(/([?#]| with \{).*$/, ""));
  for (const [listed, input] of Object.entries(inputs))
    imports
      .get(fileOf(listed))
      ?.push(...input.imports.map((each) => fileOf(each.path)).filter((file) => imports.has(file)));
  return Object.fromEntries(imports);
}

const loadsPackages = ({ outputs }: Metafile): boolean =>
  Object.values(outputs).some(({ imports }) =>
    imports.some(({ kind, path: specifier }) => kind === "import-statement" && !isBuiltin(specifier)),
  );

/** Bundles the user's modules. Each is evaluated only when its loader is called. */
export async function bundle(job: BundleJob): Promise<Bundle> {
  const sources: string[] = [];
  const loaders = [
    ...job.modules.map(({ name, real }) => [name, `./${relativePath(job.root, real)}`]),
    ...(job.ownModules ?? []).map((name) => [name, name]),
  ].map(([name, specifier]) => `  ${JSON.stringify(name)}: () => import(${JSON.stringify(specifier)}),\n`);
  const outside: Outside = { linked: new Set(), polyfills: new Set() };
  const tsc = new TscOptions(job.root, job.inputs);
  const plugin: Plugin = {
    name: "agentfold",
    setup(bundler) {
      tsc.resolveAliases(bundler);
      keepPackagesOutside(bundler, job, outside);
      readSources(bundler, job, sources, tsc);
    },
  };
  try {
    const { outputFiles, metafile } = await esbuild.build({
      stdin: {
        contents: `__modules = {\n${loaders.join("")}};\nif (false) ${RESERVED}`,
        resolveDir: job.root,
        sourcefile: ".build/entry",
      },
      absWorkingDir: job.root,
      outfile: job.outFile,
      bundle: true,
      write: false,
      metafile: job.withImports,
      format: "esm",
      platform: "node",
      target: "node20.19",
      mainFields: ["main", "module"],
      conditions: tsc.conditionsFor(job.modules.map(({ real }) => real)),
      keepNames: true,
      sourcemap: "external",
      sourcesContent: false,
      banner: { js: `${BANNER}\nvar __modules;` },
      define: DEFINE,
      logLevel: "silent",
      plugins: [plugin],
    });
    const [map, bundled] = outputFiles.map(({ text }) => text) as [string, string];
    // On the banner's first line, so that the source map holds.
    const first = [...outside.polyfills].sort().map((name) => `import ${JSON.stringify(name)};`);
    const code = first.join("") + bundled;
    const graph = metafile && {
      imports: importsIn(metafile, job.root, sources),
      loadsPackages: first.length > 0 || loadsPackages(metafile),
    };
    return { code, map, sources, linked: [...outside.linked], ...graph, diagnostics: [] };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    return { code: "", map: "", sources, diagnostics: errors.map((message) => toDiagnostic(message, job)) };
  } finally {
    await tsc.close();
  }
}
