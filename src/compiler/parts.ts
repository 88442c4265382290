// Bundling again and again, for `dev`. Modules that share no file with the rest can be bundled without the rest.
import path from "node:path";
import { relativePath } from "../core/paths.ts";
import { type Bundle, type BundleJob, bundle } from "./bundle.ts";
import { PACKAGE_FILES } from "./inputs.ts";

/** A bundle of all modules, and one of those edited since. A module is run only when loaded, so the stale ones never are. */
export interface Parts {
  base: Bundle;
  patch?: Bundle;
  /** The names of the modules in the patch. */
  patched: string[];
}

export interface PartedBundle extends Bundle {
  parts?: Parts;
  /** What `code` imports, by name. */
  files?: Map<string, string>;
}

/** The files that `starts` lead to, themselves included. */
function reachedFrom(starts: Iterable<string>, next: (file: string) => string[] | undefined): Set<string> {
  const reached = new Set(starts);
  for (const file of reached) for (const other of next(file) ?? []) reached.add(other);
  return reached;
}

/** Undefined if everything has to be bundled. */
async function patchUp(job: BundleJob, parts: Parts, changed: string[]): Promise<Parts | undefined> {
  const { base, patch } = parts;
  const known = Object.keys({ ...base.imports, ...patch?.imports });
  const mayRedirect = (name: string): boolean =>
    name.endsWith(".json") || PACKAGE_FILES.includes(name) || known.some((file) => file.startsWith(`${name}/`));
  if (changed.some(mayRedirect)) return undefined;
  const edited = changed.filter((name) => known.includes(name));
  if (!edited.length) return parts;

  const neighbours = new Map<string, string[]>(known.map((file) => [file, []]));
  for (const [file, imported] of Object.entries(base.imports ?? {})) {
    for (const other of imported) {
      neighbours.get(file)?.push(other);
      neighbours.get(other)?.push(file);
    }
  }
  const affected = reachedFrom([...edited, ...Object.keys(patch?.imports ?? {})], (file) => neighbours.get(file));
  const modules = job.modules.filter(({ real }) => affected.has(relativePath(job.root, real)));
  if (modules.length > job.modules.length / 2) return undefined;
  const fresh = await bundle({ ...job, modules });
  // A file in both bundles would be run twice.
  const isApart = Object.keys(fresh.imports ?? {}).every((file) => affected.has(file) || !neighbours.has(file));
  return isApart ? { base, patch: fresh, patched: modules.map(({ name }) => name) } : undefined;
}

/** Like `bundle`, with the code in `files`, which go beside the output. */
export async function bundleInParts(
  given: BundleJob,
  earlier: Parts | undefined,
  changed: string[] = [],
): Promise<PartedBundle> {
  const job = { ...given, withImports: true };
  const parts = (earlier && (await patchUp(job, earlier, changed))) ?? { base: await bundle(job), patched: [] };
  const { base, patch, patched } = parts;
  const replaced = new Set(patched);
  const starts = job.modules.flatMap(({ name, real }) => (replaced.has(name) ? [] : relativePath(job.root, real)));
  const inUse =
    patch && [...reachedFrom(starts, (file) => base.imports?.[file])].map((file) => path.resolve(job.root, file));
  const sources = inUse ? [...inUse, ...patch.sources] : base.sources;
  for (const file of sources) job.inputs.addImported(file);

  const files = new Map<string, string>();
  const bundles = Object.entries({ base, ...(patch && { patch }) });
  for (const [name, { code, map }] of bundles) {
    files.set(`agent.${name}.mjs.map`, map);
    files.set(
      `agent.${name}.mjs`,
      `${code}export default __modules;\n//# source${"MappingURL"}=agent.${name}.mjs.map\n`,
    );
  }
  const imports = bundles.map(([name]) => `import __${name} from "./agent.${name}.mjs";\n`);
  const code = `${imports.join("")}const __modules = { ${bundles.map(([name]) => `...__${name}`).join(", ")} };\n`;
  return { code, map: "", sources, diagnostics: (patch ?? base).diagnostics, parts, files };
}
