// `emitDecoratorMetadata` writes types into the code, so only TypeScript itself can do it.
import type { Program } from "typescript/sync";
import type { Tsconfig, Tsconfigs } from "../project/tsconfigs.ts";
import { CheckerProcess } from "./checker.ts";
import { createProgram } from "./program.ts";

const ASSIGNS_FIELDS = /^es([356]|201\d|202[01])$/i;

const overridesFor = ({ options }: Tsconfig): object => ({
  experimentalDecorators: true,
  emitDecoratorMetadata: true,
  // Without it, `string | null` is a String.
  strictNullChecks: options.strictNullChecks ?? options.strict ?? false,
  useDefineForClassFields: options.useDefineForClassFields ?? !ASSIGNS_FIELDS.test(options.target ?? ""),
  preserveConstEnums: true,
  jsx: "preserve",
  noEmit: false,
  inlineSourceMap: true,
});

export class MetadataEmitter {
  readonly #root: string;
  readonly #tsconfigs: Tsconfigs;
  readonly #checker: CheckerProcess;
  readonly #programs: { tsconfig: Tsconfig; program: Program; files: Set<string> }[] = [];

  constructor(root: string, tsconfigs: Tsconfigs) {
    this.#root = root;
    this.#tsconfigs = tsconfigs;
    this.#checker = new CheckerProcess(root);
  }

  /** The file as JavaScript, with its source map. Undefined if it has a mistake, which the bundler then reports. */
  emit(file: string, tsconfig: Tsconfig, text?: string): string | undefined {
    const name = file.replaceAll("\\", "/");
    let program = this.#programs.find((each) => each.tsconfig === tsconfig && each.files.has(name))?.program;
    if (!program || text) {
      const request = { root: this.#root, files: [file], tsconfig, tsconfigs: this.#tsconfigs };
      program = createProgram(this.#checker, {
        ...request,
        overrides: overridesFor(tsconfig),
        texts: text ? [[name, text]] : [],
      });
      this.#programs.push({ tsconfig, program, files: new Set(program.getSourceFileNames()) });
    }
    if (program.getSyntacticDiagnostics(file).length) return undefined;
    return [...program.getJavaScriptEmit([file]).outputFiles.values()][0]?.text;
  }

  /** The files whose types went into what was emitted. */
  close(): string[] {
    this.#checker.api.close();
    return this.#programs.flatMap(({ files }) => [...files].filter((file) => !file.includes("/node_modules/")));
  }
}
