import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

/** `file` and all that is loaded with it. */
export function loadedWith({ outputs }, file) {
  const loaded = new Set([file]);
  for (const each of loaded)
    for (const { path, kind, external } of outputs[each].imports)
      if (kind === "import-statement" && !external) loaded.add(path);
  return loaded;
}

/**
 * esbuild makes a chunk for each set of entry points that share code, and a server or a verb would load dozens of them.
 * This bundles its output again with every module importing those of `atStart`, so that they become one chunk.
 * The module `first` is spared, so that it runs before any other is loaded.
 */
export async function mergeStartUp({ outputs }, { atStart, first }, options) {
  const folder = path.posix.dirname([...atStart][0]);
  const start = [...atStart].map((file) => `import "./${path.basename(file)}";`).join("");
  const plugin = {
    name: "merge-start-up",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^start-up$/ }, () => ({ path: "start-up", namespace: "start-up" }));
      esbuild.onLoad({ filter: /./, namespace: "start-up" }, () => ({ contents: start, resolveDir: folder }));
      esbuild.onResolve({ filter: /./ }, ({ path: name, kind, resolveDir }) => {
        const file = path.resolve(resolveDir, name);
        return path.relative(".", file).replaceAll(path.sep, "/") in outputs || kind === "entry-point"
          ? { path: file, sideEffects: true }
          : { external: true };
      });
      esbuild.onLoad({ filter: /./ }, ({ path: file }) => {
        const name = path.posix.join(folder, path.basename(file));
        const isLater = !atStart.has(name) && name !== first;
        return { contents: `${isLater ? 'import "start-up";' : ""}${fs.readFileSync(file, "utf8")}` };
      });
    },
  };
  const merged = await build({ ...options, plugins: [plugin] });
  fs.rmSync(folder, { recursive: true });
  return merged;
}
