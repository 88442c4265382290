import path from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const ENTRIES = ["web/main.tsx", "web/widget/frame.tsx", "web/main.css", "web/icon.svg"];
const MEDIA_TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".woff2": "font/woff2" };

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
  const [{ outputFiles, metafile }, launcher] = await Promise.all([
    build(options),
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
