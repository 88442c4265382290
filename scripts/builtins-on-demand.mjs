import { isBuiltin } from "node:module";

/** Each export is read only if the bundle uses it. */
function asModule(name) {
  const builtin = process.getBuiltinModule(name);
  const exports = Object.keys(builtin ?? {})
    .filter((key) => /^\w+$/.test(key) && key !== "default")
    .map((key) => `const _${key} = /* @__PURE__ */ (() => builtin.${key})(); export { _${key} as ${key} };`);
  return `const builtin = process.getBuiltinModule("${name}"); export default builtin; ${exports.join("\n")}`;
}

/**
 * Importing a built-in module as ESM touches every one of its lazy exports, which loads streams, fetch and more.
 * This esbuild plugin gets them from `process.getBuiltinModule` instead, which also serves CommonJS dependencies.
 */
export const builtinsOnDemand = {
  name: "builtins-on-demand",
  setup(build) {
    build.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) => {
      if (!isBuiltin(path)) return undefined;
      const namespace = kind === "require-call" ? "required-builtin" : "builtin";
      return { path: path.replace(/^(node:)?/, "node:"), namespace, sideEffects: false };
    });
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({ contents: asModule(path) }));
    build.onLoad({ filter: /./, namespace: "required-builtin" }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule("${path}");`,
    }));
  },
};
