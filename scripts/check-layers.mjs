// Fails if an import points the wrong way between folders, if files import each other in a circle, or if the loop names a feature.
// docs/architecture.md gives the reasons.
import fs from "node:fs";
import path from "node:path";

const BASE = ["core", "runtime", "engine", "loading"];
const SERVING = [...BASE, "models", "store", "server", "telemetry"];

/** What each folder of `src/` may import besides itself. One that is not listed may import any. */
const MAY_IMPORT = {
  core: [],
  compiler: ["core"],
  reader: ["core"],
  runtime: ["core"],
  client: ["core"],
  engine: ["core", "runtime"],
  loading: ["core", "runtime", "engine"],
  models: ["core", "runtime", "loading"],
  store: ["core", "runtime", "engine"],
  server: BASE,
  telemetry: ["core", "runtime", "engine"],
  features: [...BASE, "server"],
  importer: ["core", "compiler"],
  library: [...BASE, "compiler"],
  app: [...SERVING, "features"],
};

/** The folders inside a folder of `src/`, from the bottom up. A file lies in one, and imports from none above it. */
const INNER_ORDER = {
  compiler: ["project", "settings", "types", "code", "conventions", "agents", "output", "build", "dev"],
  runtime: ["access", "log", "store", "calls", "model", "runs"],
};

/** The folders of `src/` whose files form no circle, not even through types or `import()`. */
const WITHOUT_CIRCLES = ["core", "compiler", "runtime", "engine", "loading"];

/** What a built app carries must not load the tools of the build. */
const IN_APPS = [...SERVING, "features", "app", "client"];
const BUILD_TOOL = /^(typescript|esbuild|yaml)($|\/)/;
const IMPORT = /(?:^(?:import|export|\})[^"\n]*(?:from|import) |^import |import\()"([^"]+)"/gm;

process.chdir(path.join(import.meta.dirname, ".."));

const sourcesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => path.posix.join(folder, name.replaceAll(path.sep, "/")));

/** Packages by name, and our own files by their path from the root. */
const importsOf = (file) =>
  Array.from(fs.readFileSync(file, "utf8").matchAll(IMPORT), ([, name]) =>
    name.startsWith(".") ? path.posix.join(path.posix.dirname(file), name) : name,
  );

const heightOf = (file) => {
  const [, folder, inner] = file.split("/");
  return INNER_ORDER[folder]?.indexOf(inner) ?? 0;
};

function isAllowed(file, target) {
  if (file.startsWith("web/")) return !target.startsWith("src/");
  const [, folder] = file.split("/");
  if (folder === "client" && target.startsWith("node:")) return false;
  if (!target.startsWith("src/")) return !(IN_APPS.includes(folder) && BUILD_TOOL.test(target));
  const [, targetFolder] = target.split("/");
  if (folder === "store" && targetFolder === "features") return target === "src/features/list.ts";
  if (folder === targetFolder) return heightOf(target) <= heightOf(file);
  return MAY_IMPORT[folder]?.includes(targetFolder) ?? true;
}

/** Each circle is a list of files that ends with its first. */
function findCircles(imports, files) {
  const unvisited = new Set(files);
  const visit = (file, trail) => {
    if (trail.includes(file)) return [[...trail.slice(trail.indexOf(file)), file]];
    if (!unvisited.delete(file)) return [];
    return [...new Set(imports.get(file))].flatMap((target) => visit(target, [...trail, file]));
  };
  return files.flatMap((file) => visit(file, []));
}

/** The loop has these words for things of its own, such as a run in the background. */
const LOOPS_OWN_WORDS = ["apis", "background", "interceptors", "subagents"];
const FEATURES = fs
  .readdirSync("src/features")
  .filter((name) => !name.includes(".") && !LOOPS_OWN_WORDS.includes(name));
const COMMENT = /\/\*.*?\*\/|(?<=^|\s)\/\/[^\n]*/gs;

/** Outside comments, in the singular or the plural, and also within a name such as `isWidgetGuest`. */
function featuresNamedIn(file) {
  const code = fs.readFileSync(file, "utf8").replace(COMMENT, "");
  const words = code.replace(/(?<=[a-z])(?=[A-Z])|_/g, "-").toLowerCase();
  return FEATURES.filter((name) => new RegExp(`\\b${name.replace(/s$/, "")}s?\\b`).test(words));
}

const imports = new Map([...sourcesIn("src"), ...sourcesIn("web")].map((file) => [file, importsOf(file)]));
const problems = [
  ...sourcesIn("src")
    .filter((file) => heightOf(file) < 0)
    .map((file) => `${file} must lie in one of these folders: ${INNER_ORDER[file.split("/")[1]].join(", ")}.`),
  ...[...imports].flatMap(([file, targets]) =>
    targets.filter((target) => !isAllowed(file, target)).map((target) => `${file} must not import ${target}.`),
  ),
  ...sourcesIn("src/runtime").flatMap((file) =>
    featuresNamedIn(file).map(
      (name) => `${file} must not name the feature "${name}". Give the feature a seam instead.`,
    ),
  ),
  ...findCircles(
    imports,
    WITHOUT_CIRCLES.flatMap((folder) => sourcesIn(`src/${folder}`)),
  ).map((circle) => `These files import each other in a circle: ${circle.join(" -> ")}.`),
];

for (const problem of problems) console.error(problem);
if (problems.length) process.exitCode = 1;
