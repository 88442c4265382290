import { build } from "esbuild";

/** Sends imports of the reader's program to the one file that holds it. */
export const readerAt = (path) => ({
  name: "reader-at",
  setup(esbuild) {
    esbuild.onResolve({ filter: /\/reader-program\.ts$/ }, () => ({ path, external: true }));
  },
});

/** The module that stands for `core/documents/reader-program.ts`, and the files that went into it. */
export async function bundleReader(shared) {
  const options = { ...shared, format: "cjs", minify: true, write: false, logLevel: "error" };
  const { outputFiles, metafile } = await build({ ...options, entryPoints: ["src/reader/thread.ts"] });
  return { text: `export const READER_PROGRAM = ${JSON.stringify(outputFiles[0].text)};\n`, inputs: metafile.inputs };
}
