// Builds dist/: the command line and library (lib), the runtime that apps carry (runtime), types and templates.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { builtinsOnDemand } from "./builtins-on-demand.mjs";
import { billOf, licensesOf, sourcesByFile } from "./bundled.mjs";
import { makeCacheable } from "./cacheable.mjs";
import { featureFiles } from "./feature-files.mjs";
import { hashOfSources, isSource } from "./freshness.mjs";
import { installedChecker } from "./installed-checker.mjs";
import { loadedWith, mergeStartUp } from "./merge-start-up.mjs";
import { modelTable } from "./model-table.mjs";
import { nameChunks } from "./name-chunks.mjs";
import { bundleReader, readerAt } from "./reader-thread.mjs";
import { separateMiniZod } from "./separate-mini-zod.mjs";
import { libraryStartUp, runtimeStartUp } from "./start-up.mjs";
import { bundleWebApp } from "./web-app.mjs";

process.chdir(path.join(import.meta.dirname, ".."));
const { version, peerDependencies } = JSON.parse(fs.readFileSync("package.json", "utf8"));
const WIRES = ["chat", "ollama", "mock", "openai", "anthropic", "google", "xai", "installed"];

const FEATURES = fs.readdirSync("src/features").filter((name) => !name.endsWith(".ts"));

const SHARED = {
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  outExtension: { ".js": ".mjs" },
  metafile: true,
  legalComments: "none",
  // Only texts. esbuild makes a module of an object, and has every other module start it.
  define: {
    AGENTFOLD_VERSION: JSON.stringify(version),
    AGENTFOLD_PEERS: JSON.stringify(JSON.stringify(peerDependencies)),
  },
  plugins: [builtinsOnDemand, featureFiles],
  // Optional parts of pg that it never loads here.
  external: ["pg-native", "pg-cloudflare"],
  logLevel: "warning",
};

/** By the source that starts a thread, the sources of that thread. */
const threadSources = {};

/** A thread's program as one text, for `new Worker(text, { eval: true })`. */
async function threadProgram(entry, starter, more) {
  const options = { ...SHARED, entryPoints: [entry], format: "iife", minify: true, write: false, ...more };
  const { outputFiles, metafile } = await build(options);
  threadSources[starter] = [...(threadSources[starter] ?? []), ...Object.keys(metafile.inputs)];
  return JSON.stringify(outputFiles[0].text);
}

const SPLIT = {
  ...SHARED,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  define: {
    ...SHARED.define,
    AGENTFOLD_STAND_IN_THREAD: await threadProgram(
      "src/store/postgres/stand-in-thread.ts",
      "src/store/postgres/stand-in.ts",
    ),
  },
};

const ISOLATE = "src/features/run-code/isolate.ts";
const AGENTFOLD_ISOLATE_THREAD = await threadProgram("src/features/run-code/isolate/thread.ts", ISOLATE, {
  loader: { ".wasm": "base64", ".so": "base64" },
  define: {
    AGENTFOLD_GUEST: await threadProgram("src/features/run-code/isolate/guest.ts", ISOLATE),
    AGENTFOLD_GUEST_URL: await threadProgram("src/features/run-code/isolate/guest-url.ts", ISOLATE),
  },
});

function filesNeededBy({ outputs }, entry) {
  const needed = new Set([entry]);
  for (const file of needed) for (const { path, external } of outputs[file].imports) if (!external) needed.add(path);
  return [...needed].map((file) => path.basename(file)).sort();
}

async function writeTypes() {
  const options = ["--declaration", "--emitDeclarationOnly", "--noCheck", "--outDir", "dist/types"];
  await promisify(execFile)(process.execPath, ["node_modules/typescript/bin/tsc", ...options]);
  const reachable = new Set(["dist/types/index.d.ts", "dist/types/client/index.d.ts", "dist/types/testing/index.d.ts"]);
  for (const file of reachable) {
    const text = fs.readFileSync(file, "utf8").replace(/"(\.[^"]+)\.[jt]s"/g, (_, target) => {
      reachable.add(path.posix.join(path.posix.dirname(file), `${target}.d.ts`));
      return `"${target}.js"`;
    });
    fs.writeFileSync(file, text);
  }
  for (const name of fs.readdirSync("dist/types", { recursive: true }).sort().reverse()) {
    const file = path.posix.join("dist/types", name.replaceAll(path.sep, "/"));
    if (![...reachable].some((kept) => kept.startsWith(file))) fs.rmSync(file, { recursive: true });
  }
}

async function writeSchema(name, entry, exported) {
  const { outputFiles } = await build({ ...SHARED, entryPoints: [entry], write: false });
  const { [exported]: toSchema } = await import(
    `data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString("base64")}`
  );
  fs.writeFileSync(`dist/${name}.schema.json`, `${JSON.stringify(toSchema(), null, 2)}\n`);
}

// Taken first, so that a file that is saved during the build makes it stale.
const sourcesHash = hashOfSources();
fs.rmSync("dist", { recursive: true, force: true });
fs.mkdirSync("dist");
const runtimeEntries = {
  serve: "src/app/serve.ts",
  agent: "src/app/agent.ts",
  ...Object.fromEntries(FEATURES.map((name) => [name, `src/features/${name}/feature.ts`])),
  ...Object.fromEntries(WIRES.map((wire) => [wire, `src/models/${wire}.ts`])),
};
const libraryEntries = {
  cli: "src/cli/bin.ts",
  "dev-worker": "src/cli/dev/worker.ts",
  index: "src/index.ts",
  testing: "src/testing/index.ts",
  "eval-trials": "src/evals/trial-process.ts",
  "test-reporter": "src/testing/runner/reporter.ts",
};
const bundlingWebApp = bundleWebApp();
const bundlingReader = bundleReader(SHARED);
// A project's bundle takes in the one for its schema library, so each is one file.
const bundlingDescribers = build({
  ...SHARED,
  entryPoints: ["src/loading/schemas/describe-*.ts"],
  outdir: "dist/lib",
  minify: true,
});
const describing = Promise.all([
  writeTypes(),
  writeSchema("agent", "src/compiler/settings/settings-schema.ts", "settingsJsonSchema"),
  writeSchema("eval", "src/evals/schema.ts", "evalJsonSchema"),
]);
const [runtime, library, ...others] = await Promise.all([
  build({
    ...SPLIT,
    define: { ...SPLIT.define, AGENTFOLD_ISOLATE_THREAD },
    entryPoints: runtimeEntries,
    outdir: "dist/unmerged",
    plugins: [builtinsOnDemand, featureFiles, separateMiniZod, readerAt("./reader.mjs")],
  }),
  build({
    ...SPLIT,
    entryPoints: libraryEntries,
    outdir: "dist/unmerged-lib",
    plugins: [builtinsOnDemand, featureFiles, installedChecker, readerAt("../runtime/reader.mjs")],
  }),
  // These two are bundled again by others, so each is one file.
  build({
    ...SHARED,
    entryPoints: { "tool-api": "src/core/api/tool-api.ts", client: "src/client/index.ts" },
    outdir: "dist/lib",
    platform: "neutral",
  }),
  // Sent over SSH as one command, so it is one small file.
  build({ ...SHARED, entryPoints: { installer: "src/ship/server/main.ts" }, outdir: "dist/lib", minify: true }),
]);
await describing;

const entriesIn = (folder, entries) => Object.keys(entries).map((name) => `${folder}/${name}.mjs`);
const [merged, mergedLibrary] = await Promise.all([
  mergeStartUp(runtime.metafile, runtimeStartUp(runtime.metafile), {
    ...SPLIT,
    entryPoints: entriesIn("dist/unmerged", runtimeEntries),
    outdir: "dist/runtime",
    chunkNames: "[hash]",
  }),
  mergeStartUp(library.metafile, libraryStartUp(library.metafile), {
    ...SPLIT,
    entryPoints: entriesIn("dist/unmerged-lib", libraryEntries),
    outdir: "dist/lib",
  }),
]);
const models = JSON.stringify(await modelTable());
fs.writeFileSync("dist/models.json", models);
const webApp = await bundlingWebApp;
fs.writeFileSync("dist/runtime/web-files.mjs", webApp.text);
const reader = await bundlingReader;
fs.writeFileSync("dist/runtime/reader.mjs", reader.text);
const runtimeFiles = nameChunks(merged.metafile, runtime.metafile);
const libraryFiles = nameChunks(mergedLibrary.metafile, library.metafile);
makeCacheable(runtimeFiles);
// CommonJS can require these two, which it could not if they awaited a script.
const required = ["index", "testing"].flatMap((name) => [...loadedWith(libraryFiles, `dist/lib/${name}.mjs`)]);
makeCacheable(libraryFiles, new Set(required));
await build({ ...SHARED, entryPoints: ["src/core/system/code-cache.ts"], outdir: "dist/runtime" });
const sources = {
  ...sourcesByFile(runtimeFiles, runtime.metafile),
  ...sourcesByFile(libraryFiles, library.metafile),
  ...Object.assign({}, ...[await bundlingDescribers, ...others].map(({ metafile }) => sourcesByFile(metafile))),
  "dist/runtime/web-files.mjs": Object.keys(webApp.metafile.inputs),
  "dist/runtime/reader.mjs": Object.keys(reader.inputs),
  "dist/models.json": ["node_modules/@pydantic/genai-prices", "node_modules/@earendil-works/pi-ai"],
};
for (const ofFile of Object.values(sources)) ofFile.push(...ofFile.flatMap((source) => threadSources[source] ?? []));
fs.writeFileSync("dist/sbom.cdx.json", billOf(sources));
fs.writeFileSync("dist/runtime/LICENSES.txt", licensesOf(Object.values(sources).flat()));
fs.copyFileSync("src/compiler/types/ambient.d.txt", "dist/agentfold-ambient.d.ts");
fs.cpSync("examples", "dist/templates", {
  recursive: true,
  filter: (file) => isSource(path.basename(file)),
});

const hash = createHash("sha256").update(webApp.text).update(reader.text).update(models);
for (const file of Object.keys({ ...runtimeFiles.outputs, ...libraryFiles.outputs }).sort())
  hash.update(fs.readFileSync(file));
const entries = Object.keys(runtimeEntries).map((name) => [
  name,
  filesNeededBy(runtimeFiles, `dist/runtime/${name}.mjs`),
]);
const hashOf = (name) =>
  createHash("sha256")
    .update(fs.readFileSync(`dist/runtime/${name}`))
    .digest("hex");
const hashes = Object.fromEntries(fs.readdirSync("dist/runtime").map((name) => [name, hashOf(name)]));
fs.writeFileSync(
  "dist/runtime/index.json",
  JSON.stringify({ buildId: hash.digest("hex"), sourcesHash, entries: Object.fromEntries(entries), hashes }),
);
