import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const WIDGET = "web/widget/frame.tsx";
const ENTRIES = ["web/main.tsx", WIDGET, "web/main.css", "web/icon.svg"];
const MEDIA_TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2" };

/**
 * esbuild makes a chunk for each set of entries that share code, so the parts that load later would cut the first load
 * into thirty files. Each of them is made to import what is loaded before it, which keeps that in one piece.
 */
function keepingFirstLoadWhole({ inputs }) {
  const ofWidget = new Set([WIDGET]);
  for (const file of ofWidget) for (const { path } of inputs[file]?.imports ?? []) ofWidget.add(path);
  const imports = Object.values(inputs).flatMap((input) => input.imports);
  const later = new Set(imports.filter(({ kind }) => kind === "dynamic-import").map(({ path }) => path));
  function load({ path: absolute }) {
    const file = path.relative(".", absolute).replaceAll(path.sep, "/");
    if (!later.has(file)) return;
    const before = path.resolve(ofWidget.has(file) ? "web/chat/chat-view.tsx" : "web/shell/app.tsx");
    const contents = `${fs.readFileSync(absolute, "utf8")}import ${JSON.stringify(before)};`;
    return { contents, loader: "default" };
  }
  return { name: "whole-first-load", setup: ({ onLoad }) => onLoad({ filter: /[/\\]web[/\\].*\.tsx?$/ }, load) };
}

/** Bundles web/ into the text of one module, a `WebApp`, so that a user's build has a single file to copy. */
export async function bundleWebApp() {
  const options = {
    entryPoints: ENTRIES,
    outdir: "web",
    entryNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox126", "safari17.5"],
    loader: { ".svg": "copy", ".woff2": "file" },
    define: { "process.env.NODE_ENV": '"production"' },
    legalComments: "none",
    metafile: true,
    write: false,
    logLevel: "warning",
  };
  const ownFiles = await build({ ...options, entryPoints: ["web/main.tsx", WIDGET], packages: "external" });
  const [{ outputFiles, metafile }, launcher] = await Promise.all([
    build({ ...options, plugins: [keepingFirstLoadWhole(ownFiles.metafile)] }),
    // One classic script, for other sites' pages.
    build({ ...options, entryPoints: ["web/widget/launcher.ts"], splitting: false, format: "iife" }),
  ]);
  const files = [...outputFiles, ...launcher.outputFiles].map(({ path: file, contents }) => [
    path.basename(file),
    { mediaType: `${MEDIA_TYPES[path.extname(file)]}; charset=utf-8`, data: gzipSync(contents).toString("base64") },
  ]);
  const entries = ENTRIES.map((entry) => {
    const isOutput = ([, { entryPoint, inputs }]) => entryPoint === entry || entry in inputs;
    const needed = new Set([Object.entries(metafile.outputs).find(isOutput)[0]]);
    for (const file of needed)
      for (const { path, kind } of metafile.outputs[file].imports) if (kind === "import-statement") needed.add(path);
    return [path.basename(entry).replace(/\.tsx?$/, ".js"), [...needed].map((file) => path.basename(file))];
  });
  entries.push(["launcher.js", [path.basename(launcher.outputFiles[0].path)]]);
  const exported = (name, pairs) => `export const ${name} = ${JSON.stringify(Object.fromEntries(pairs))};\n`;
  return { text: exported("files", files) + exported("entries", entries), metafile };
}
