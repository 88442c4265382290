import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

/** Large, and needed by few files. Each is kept compressed, and is unpacked and compiled when it is first imported. */
const PACKED = /^(@e965\/xlsx|jschardet|\.\/(pdfjs|character-maps)\.ts)$/;
const MAPS = "node_modules/pdfjs-dist/cmaps";
/** The PDF standard does not predefine these, so a file that uses one has to bring it. */
const RARE_MAP = /^LICENSE|UTF8|UTF32|^78|^HK(d|g|m)|^NWP|Johab|^GBT/;

/** Sends imports of the reader's program to the one file that holds it. */
export const readerAt = (file) => ({
  name: "reader-at",
  setup(esbuild) {
    esbuild.onResolve({ filter: /\/reader-program\.ts$/ }, () => ({ path: file, external: true }));
  },
});

export function characterMaps() {
  const names = fs.readdirSync(MAPS).filter((name) => !RARE_MAP.test(name));
  return JSON.stringify(
    Object.fromEntries(names.map((name) => [name, fs.readFileSync(path.join(MAPS, name), "base64")])),
  );
}

const unpacking = (code) => `
  const code = process.getBuiltinModule("zlib").gunzipSync(Buffer.from("${gzipSync(code).toString("base64")}", "base64"));
  new Function("module", "exports", code.toString())(module, exports);`;

/** The module that stands for `core/documents/reader-program.ts`, and the files that went into it. */
export async function bundleReader(shared) {
  const inputs = { "node_modules/pdfjs-dist": {} };
  async function bundle(options) {
    const { outputFiles, metafile } = await build({
      ...shared,
      format: "cjs",
      minify: true,
      write: false,
      logLevel: "error",
      ...options,
    });
    Object.assign(inputs, metafile.inputs);
    return outputFiles[0].text;
  }
  const packing = {
    name: "packing",
    setup(esbuild) {
      esbuild.onResolve({ filter: PACKED }, ({ path: name, resolveDir }) => ({
        path: name,
        namespace: "packed",
        pluginData: resolveDir,
      }));
      esbuild.onLoad({ filter: /./, namespace: "packed" }, async ({ path: name, pluginData: resolveDir }) => {
        const define = name.includes("character-maps") ? { AGENTFOLD_CHARACTER_MAPS: characterMaps() } : {};
        return {
          contents: unpacking(await bundle({ stdin: { contents: `export * from "${name}";`, resolveDir }, define })),
        };
      });
    },
  };
  const program = await bundle({ entryPoints: ["src/reader/thread.ts"], plugins: [...shared.plugins, packing] });
  return { text: `export const READER_PROGRAM = ${JSON.stringify(program)};\n`, inputs };
}
