// Fails if an import points the wrong way between folders. docs/architecture.md gives the reasons.
import fs from "node:fs";
import path from "node:path";

const SERVING = ["core", "runtime", "models", "store", "server", "telemetry"];

/** What each folder of `src/` may import besides itself. One that is not listed may import any. */
const MAY_IMPORT = {
  core: [],
  compiler: ["core"],
  runtime: ["core"],
  client: ["core"],
  models: ["core", "runtime"],
  store: ["core", "runtime"],
  server: ["core", "runtime"],
  telemetry: ["core", "runtime"],
  features: ["core", "runtime", "server"],
  importer: ["core", "compiler"],
  library: ["core", "compiler", "runtime"],
  app: SERVING,
};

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

function isAllowed(file, target) {
  if (file.startsWith("web/")) return !target.startsWith("src/");
  const [, folder] = file.split("/");
  if (folder === "client" && target.startsWith("node:")) return false;
  if (!target.startsWith("src/")) return !(IN_APPS.includes(folder) && BUILD_TOOL.test(target));
  const [, targetFolder] = target.split("/");
  return folder === targetFolder || (MAY_IMPORT[folder]?.includes(targetFolder) ?? true);
}

const imports = new Map([...sourcesIn("src"), ...sourcesIn("web")].map((file) => [file, importsOf(file)]));
const problems = [...imports].flatMap(([file, targets]) =>
  targets.filter((target) => !isAllowed(file, target)).map((target) => `${file} must not import ${target}.`),
);

for (const problem of problems) console.error(problem);
if (problems.length) process.exitCode = 1;
