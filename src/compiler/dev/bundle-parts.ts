// Bundling again and again, for `dev`. Modules that share no file with the rest can be bundled without the rest.
import path from "node:path";
import { relativePath } from "../../core/system/paths.ts";
import { type Bundle, type BundleJob, bundle } from "../code/bundle.ts";
import { PACKAGE_FILES } from "../project/inputs.ts";
import { filesLoadedFrom } from "./linked-packages.ts";
import { type ReusableModule, reusableModule } from "./reusable-module.ts";

type PartsJob = BundleJob & { takenNames: Set<string> };
type Part = Bundle & {
  module: ReusableModule;
  /** What else it was made from or loads, by path from the root. A change to one of these is not patched. */
  others: string[];
};

/** A bundle of all modules, and one of those edited since. A module is run only when loaded, so the stale ones never are. */
export interface Parts {
  base: Part;
  patch?: Part;
  /** The names of the modules in the patch. */
  patched: string[];
  /** What the parts were asked to hold. A tool's edit can change that for files that it does not import. */
  contents: string;
}

export interface PartedBundle extends Bundle {
  parts?: Parts;
}

async function bundlePart(job: PartsJob): Promise<Part> {
  const noted = new Set(Object.keys(job.inputs.stamps));
  const bundled = await bundle({ ...job, withImports: true });
  const sources = new Set(bundled.sources.map((file) => relativePath(job.root, file)));
  const others = [
    ...Object.keys(job.inputs.stamps).filter(
      (name) => /\.(json|[cm]?tsx?)$/.test(name) && !noted.has(name) && !sources.has(name),
    ),
    ...(await filesLoadedFrom(bundled.linked ?? [])).map((file) => relativePath(job.root, file)),
  ];
  const code = `${bundled.code}export default __modules;\n`;
  return { ...bundled, others, module: reusableModule(job.takenNames, code, !bundled.loadsPackages, bundled.map) };
}

/** The files that `starts` lead to, themselves included. */
function reachedFrom(starts: Iterable<string>, next: (file: string) => string[] | undefined): Set<string> {
  const reached = new Set(starts);
  for (const file of reached) for (const other of next(file) ?? []) reached.add(other);
  return reached;
}

/** Undefined if everything has to be bundled. */
async function patchUp(job: PartsJob, parts: Parts, changed: string[]): Promise<Parts | undefined> {
  const { base, patch } = parts;
  const known = Object.keys({ ...base.imports, ...patch?.imports });
  const others = new Set([...base.others, ...(patch?.others ?? [])]);
  const mayRedirect = (name: string): boolean =>
    others.has(name) ||
    name.endsWith(".json") ||
    PACKAGE_FILES.includes(name) ||
    known.some((file) => file.startsWith(`${name}/`));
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
  const fresh = await bundlePart({ ...job, modules });
  // A file in both bundles would be run twice.
  const isApart = Object.keys(fresh.imports ?? {}).every((file) => affected.has(file) || !neighbours.has(file));
  return isApart ? { ...parts, patch: fresh, patched: modules.map(({ name }) => name) } : undefined;
}

/** Like `bundle`, with the code in the modules of the parts, which go beside the output. */
export async function bundleInParts(
  job: PartsJob,
  earlier: Parts | undefined,
  changed: string[] = [],
): Promise<PartedBundle> {
  const contents = JSON.stringify([job.modules.map(({ name }) => name).sort(), job.addedExports, job.ownModules]);
  const patchedUp = earlier?.contents === contents ? await patchUp(job, earlier, changed) : undefined;
  const parts = patchedUp ?? { base: await bundlePart(job), patched: [], contents };
  const { base, patch, patched } = parts;
  const replaced = new Set(patched);
  const starts = job.modules.flatMap(({ name, real }) => (replaced.has(name) ? [] : relativePath(job.root, real)));
  const inUse =
    patch && [...reachedFrom(starts, (file) => base.imports?.[file])].map((file) => path.resolve(job.root, file));
  const sources = inUse ? [...inUse, ...patch.sources] : base.sources;
  for (const file of [...sources, ...base.others, ...(patch?.others ?? [])]) job.inputs.addImported(file);

  const bundles = Object.entries({ base, ...(patch && { patch }) });
  const imports = bundles.map(([name, { module }]) => `import __${name} from "./${module.name}";\n`);
  const code = `${imports.join("")}const __modules = { ${bundles.map(([name]) => `...__${name}`).join(", ")} };\n`;
  return { code, map: "", sources, diagnostics: (patch ?? base).diagnostics, parts };
}
