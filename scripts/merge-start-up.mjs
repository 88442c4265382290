import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

/** `files` and all that is loaded with them. */
export function loadedWith({ outputs }, ...files) {
  const loaded = new Set(files);
  for (const each of loaded)
    for (const { path, kind, external } of outputs[each].imports)
      if (kind === "import-statement" && !external) loaded.add(path);
  return loaded;
}

/**
 * esbuild makes a chunk for each set of entry points that share code, and a server or a verb would load dozens of them.
 * This bundles its output again with every module importing those of `atStart`, so that they become one chunk.
 * Each of `groups` becomes one too, which is loaded only by the modules that need a part of it.
 * The module `first` is spared, so that it runs before any other is loaded.
 */
export async function mergeStartUp({ outputs }, { atStart, groups = [], first }, options) {
  const folder = path.posix.dirname([...atStart][0]);
  const all = [atStart, ...groups];
  const importsOf = (group) => [...group].map((file) => `import "./${path.basename(file)}";`).join("");
  function addedTo(name) {
    if (atStart.has(name) || name === first) return [];
    const isNeeded = (group) =>
      !group.has(name) &&
      outputs[name].imports.some(({ path, kind }) => kind === "import-statement" && group.has(path));
    return all.flatMap((group, index) => (group === atStart || isNeeded(group) ? `import "group ${index}";` : []));
  }
  const plugin = {
    name: "merge-start-up",
    setup(esbuild) {
      esbuild.onResolve({ filter: /^group / }, ({ path: name }) => ({ path: name.split(" ")[1], namespace: "group" }));
      esbuild.onLoad({ filter: /./, namespace: "group" }, ({ path: index }) => ({
        contents: importsOf(all[index]),
        resolveDir: folder,
      }));
      esbuild.onResolve({ filter: /./ }, ({ path: name, kind, resolveDir }) => {
        const file = path.resolve(resolveDir, name);
        return path.relative(".", file).replaceAll(path.sep, "/") in outputs || kind === "entry-point"
          ? { path: file, sideEffects: true }
          : { external: true };
      });
      esbuild.onLoad({ filter: /./ }, ({ path: file }) => {
        const added = addedTo(path.posix.join(folder, path.basename(file)));
        return { contents: added.join("") + fs.readFileSync(file, "utf8") };
      });
    },
  };
  const merged = await build({ ...options, plugins: [plugin] });
  fs.rmSync(folder, { recursive: true });
  return merged;
}
