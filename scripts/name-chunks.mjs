import fs from "node:fs";
import path from "node:path";

/** After its largest source, such as "workflows-replay" or "pg". */
function labelOf({ inputs }, earlier) {
  const sizes = Object.keys(inputs).flatMap((input) => Object.entries(earlier.outputs[input]?.inputs ?? {}));
  const own = sizes.filter(([source]) => source.startsWith("src/"));
  const [source = "shared"] =
    (own.length ? own : sizes).sort((a, b) => b[1].bytesInOutput - a[1].bytesInOutput)[0] ?? [];
  const label =
    /.*node_modules\/@?((?<=@)[^/]+\/[^/]+|[^/]+)/.exec(source)?.[1] ?? source.split("/").slice(-2).join("/");
  return label.replace(/\.ts$/, "").replace(/\W/g, "-");
}

/**
 * esbuild names a shared chunk by its hash alone, which says nothing in a stack trace. This renames those of a merged build,
 * and returns its metafile with the new names. `earlier` is the metafile from before the merge.
 */
export function nameChunks(metafile, earlier) {
  const HASHED = /(?<=["/])(chunk-)?[A-Z\d]{8}\.mjs(?=")/g;
  const names = new Map();
  for (const [file, output] of Object.entries(metafile.outputs)) {
    const name = path.basename(file, ".mjs");
    const label = Object.keys(output.inputs).length > 20 ? "agentfold" : labelOf(output, earlier);
    if (/^(chunk-)?[A-Z\d]{8}$/.test(name)) names.set(`${name}.mjs`, `${label}-${name.slice(-8)}.mjs`);
  }
  const renamed = (text) => text.replace(HASHED, (name) => names.get(name) ?? name);
  for (const file of Object.keys(metafile.outputs)) {
    const text = fs.readFileSync(file, "utf8");
    fs.rmSync(file);
    fs.writeFileSync(JSON.parse(renamed(JSON.stringify(file))), renamed(text));
  }
  return JSON.parse(renamed(JSON.stringify(metafile)));
}
