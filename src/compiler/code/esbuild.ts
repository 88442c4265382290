import { createRequire } from "node:module";

/** With `import`, Node would first search all of its source for exports, which takes longer than bundling a small project. */
export const esbuild: typeof import("esbuild") = createRequire(import.meta.url)("esbuild");
