import { isBuiltin } from "node:module";

/**
 * Importing a built-in module as ESM touches every one of its lazy exports, which loads streams, fetch and more.
 * This esbuild plugin gets them from `process.getBuiltinModule` instead, which also serves CommonJS dependencies.
 */
export const builtinsOnDemand = {
  name: "builtins-on-demand",
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, ({ path }) =>
      isBuiltin(path)
        ? { path: path.replace(/^(node:)?/, "node:"), namespace: "builtin", sideEffects: false }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule(${JSON.stringify(path)});`,
    }));
  },
};
