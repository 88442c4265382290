import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { failToRead } from "../../core/system/text-file.ts";
import { keyOf } from "../build/build-key.ts";
import { type CompileOptions, compileProject } from "../build/compile-project.ts";
import type { BuildOptions } from "../build/options.ts";
import { writeBuild } from "../build/write-build.ts";
import { type CodeGenerator, NO_MODULES } from "../code/generate-code.ts";
import { type BuildCache, readRecord } from "../output/state.ts";
import type { Inputs } from "../project/inputs.ts";
import type { Project } from "../project/project.ts";
import type { KeptChecker } from "../types/checker.ts";
import type { PartedBundle, Parts } from "./bundle-parts.ts";
import type { ReusableModule } from "./reusable-module.ts";
import { importOfTable, listFromTable, type ToolTable, tableFor } from "./tool-table.ts";

/** The generated code of one build, most of which the next can use again. */
interface ReusableCode {
  table?: ToolTable;
  parts?: Parts;
}

const modulesOf = ({ table, parts }: ReusableCode): ReusableModule[] =>
  [table?.module, parts?.base.module, parts?.patch?.module].filter((module) => !!module);

/** Builds again and again. It keeps in memory what an edit leaves as it was, and writes only what a worker needs. */
export class DevBuilder {
  readonly #keptChecker: KeptChecker = {};
  /** The names of the modules that a waiting worker may hold, and of those made since. */
  #takenNames = new Set<string>();
  #lastGood: { key: string; cache: BuildCache; code: ReusableCode } | undefined;

  /** Resolves to every problem found. */
  async build(project: Project, options: BuildOptions, inputs: Inputs): Promise<Diagnostic[]> {
    const key = keyOf(project);
    const code: ReusableCode = {};
    const reusing: CompileOptions = {
      ...options,
      cache: this.#lastGood?.cache ?? readRecord(project.root, "cache.json"),
      keptChecker: this.#keptChecker,
      generateCode: this.#generatorFor(key, code),
      // A worker that waits for its build rehearses a turn in this format.
      extraProviders: [{ wire: "chat" }],
    };
    const { diagnostics, compiled } = await compileProject(project, reusing, inputs).catch(failToRead);
    if (!compiled) return diagnostics;

    const { files, cache, modelDiagnostics } = compiled;
    // Nothing asks whether this output is fresh, so it needs no key and no stamps.
    const state = { key: "", stamps: {}, environment: options.environment, warnings: diagnostics, modelDiagnostics };
    const rescues = await writeBuild(project.root, options, inputs, { files, state });
    this.#lastGood = { key, cache, code };
    return [...diagnostics, ...rescues];
  }

  /** What a waiting worker may load of the last build. Until the next call, no other content gets these names. */
  lendModules(): string[] {
    const modules = modulesOf(this.#lastGood?.code ?? {});
    this.#takenNames = new Set(modules.map(({ name }) => name));
    return modules.flatMap(({ name, isInert }) => (isInert ? name : []));
  }

  /** The generator leaves in `made` what the next build can start from. */
  #generatorFor(key: string, made: ReusableCode): CodeGenerator {
    return async (job, tools, changed) => {
      const last = this.#lastGood;
      const earlierParts = changed && last?.key === key ? last.code.parts : undefined;
      const { parts, ...bundled }: PartedBundle = job.modules.length
        ? await (await import("./bundle-parts.ts")).bundleInParts(
            { ...job, takenNames: this.#takenNames },
            earlierParts,
            changed,
          )
        : NO_MODULES;
      const table = tableFor(tools, last?.code.table, this.#takenNames);
      Object.assign(made, { table, parts });
      return {
        ...bundled,
        code: importOfTable(table) + bundled.code,
        listOf: (some) => listFromTable(some, table),
        imported: modulesOf(made).flatMap((module) => module.files),
      };
    };
  }
}
