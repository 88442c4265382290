// What `tsc` takes from a tsconfig.json and esbuild does not: its references, and `emitDecoratorMetadata`.
import path from "node:path";
import type { PluginBuild, TsconfigRaw } from "esbuild";
import { createPathsMatcher } from "get-tsconfig";
import type { Inputs } from "../project/inputs.ts";
import { type Tsconfig, Tsconfigs } from "../project/tsconfigs.ts";
import type { MetadataEmitter } from "../types/decorator-metadata.ts";
import { esbuild } from "./esbuild.ts";

/** Outside a comment, more or less. */
const DECORATOR = /^(?!\s*(\*|\/\/))(?:(?!\/\*).|\/\*.*?\*\/)*?(?<![\w"'`/])@[A-Za-z_$]/m;

export class TscOptions {
  readonly #root: string;
  readonly #inputs: Inputs;
  readonly #tsconfigs: Tsconfigs;
  #emitter: Promise<MetadataEmitter> | undefined;

  constructor(root: string, inputs: Inputs) {
    this.#root = root;
    this.#inputs = inputs;
    this.#tsconfigs = new Tsconfigs((file) => inputs.add(file));
  }

  /** Those of the projects that these files belong to. */
  conditionsFor(files: string[]): string[] {
    return [...new Set(files.flatMap((file) => this.#tsconfigs.of(file)?.options.customConditions ?? []))];
  }

  /** Follows the `paths` of referenced projects. It must come before anything else resolves a name. */
  resolveAliases(bundler: PluginBuild): void {
    bundler.onResolve(
      { filter: /^[^./]/, namespace: "file" },
      async ({ path: name, importer, kind, resolveDir, pluginData }) => {
        const tsconfig = pluginData || /^(agentfold(\/|$)|node:)/.test(name) ? undefined : this.#referenced(importer);
        for (const candidate of (tsconfig &&
          createPathsMatcher({ path: tsconfig.file, config: { compilerOptions: tsconfig.options } })?.(name)) ??
          []) {
          const found = await bundler.resolve(candidate, { kind, resolveDir, pluginData: true });
          if (found.path) return { path: found.path };
        }
        return undefined;
      },
    );
  }

  /** The file's code, if the bundler would not compile it as `tsc` does. `isEdited` says that `text` is not what the file holds. */
  async compile(file: string, text: string, isEdited: boolean): Promise<string | undefined> {
    const loader = file.endsWith("x") ? "tsx" : "ts";
    const tsconfig = this.#tsconfigs.of(file);
    const { emitDecoratorMetadata, experimentalDecorators } = tsconfig?.options ?? {};
    if (tsconfig && emitDecoratorMetadata && experimentalDecorators && DECORATOR.test(text)) {
      this.#emitter ??= import("../types/decorator-metadata.ts").then(
        ({ MetadataEmitter }) => new MetadataEmitter(this.#root, this.#tsconfigs),
      );
      return (await this.#emitter).emit(file, tsconfig, isEdited ? text : undefined);
    }
    if (!this.#referenced(file) || (loader === "ts" && !/\bclass\b/.test(text))) return undefined;
    const tsconfigRaw = { compilerOptions: tsconfig?.options } as TsconfigRaw;
    const options = { loader, tsconfigRaw, keepNames: true, sourcemap: "inline", sourcefile: file } as const;
    // The bundler reports a mistake with its place.
    return esbuild.transform(text, options).then(
      ({ code }) => code,
      () => undefined,
    );
  }

  async close(): Promise<void> {
    for (const file of (await this.#emitter)?.close() ?? []) this.#inputs.addImported(file);
  }

  #referenced(file: string): Tsconfig | undefined {
    const tsconfig = this.#tsconfigs.of(file);
    return tsconfig && tsconfig !== this.#tsconfigs.nearest(path.dirname(file)) ? tsconfig : undefined;
  }
}
