import fs from "node:fs";
import path from "node:path";

const namespace = "mini-zod";

/**
 * Gives `zod/mini` its own copy of Zod's core. The MCP client and the evals need the whole of Zod, and esbuild splits
 * by file, so the server would otherwise load all of it at start.
 */
export const separateMiniZod = {
  name: namespace,
  setup(build) {
    const copyOf = (file) => ({
      path: path.relative(".", file).replaceAll(path.sep, "/"),
      namespace,
      sideEffects: false,
    });
    build.onResolve({ filter: /^zod\/mini$/ }, () => copyOf("node_modules/zod/mini/index.js"));
    build.onResolve({ filter: /^\./, namespace }, (args) => copyOf(path.join(path.dirname(args.importer), args.path)));
    build.onLoad({ filter: /./, namespace }, (args) => ({ contents: fs.readFileSync(args.path) }));
  },
};
