import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

/**
 * esbuild makes a chunk for each set of entry points that share code, and a server would load some seventy of them.
 * This bundles its output again with every module importing `start`, so that all that `start` needs is one chunk.
 */
export async function mergeStartUp({ outputs }, start, entryPoints, options) {
  const atStart = new Set([start]);
  for (const file of atStart)
    for (const { path, kind, external } of outputs[file].imports)
      if (kind === "import-statement" && !external) atStart.add(path);
  const plugin = {
    name: "merge-start-up",
    setup(esbuild) {
      esbuild.onResolve({ filter: /./ }, ({ path: name, kind, resolveDir }) => {
        const file = path.resolve(resolveDir, name);
        return path.relative(".", file).replaceAll(path.sep, "/") in outputs || kind === "entry-point"
          ? { path: file, sideEffects: true }
          : { external: true };
      });
      esbuild.onLoad({ filter: /./ }, ({ path: file }) => {
        const isLater = !atStart.has(path.posix.join(path.posix.dirname(start), path.basename(file)));
        return { contents: `${isLater ? `import "./${path.basename(start)}";` : ""}${fs.readFileSync(file, "utf8")}` };
      });
    },
  };
  return build({ ...options, entryPoints, plugins: [plugin] });
}
