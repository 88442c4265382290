import fs from "node:fs";
import path from "node:path";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { Content } from "../output/app-files.ts";
import { withBuildLock } from "../output/lock.ts";
import { replaceApp } from "../output/replace-app.ts";
import { type BuildState, readRecord, writeWhole } from "../output/state.ts";
import type { Inputs } from "../project/inputs.ts";
import { cannotWrite } from "../project/project.ts";
import { type BuildOptions, outputOf } from "./options.ts";

interface BuildOutput {
  /** By their path in the app. */
  files: Map<string, Content>;
  /** The texts that lie beside the app, by name. */
  records?: Record<string, string>;
  state: Omit<BuildState, "written">;
}

/** Turns a failure of the file system into a message. */
async function whileWriting<Value>(root: string, work: () => Value, output = ".build"): Promise<Value> {
  try {
    return await withBuildLock(path.join(root, output), work);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? cannotWrite(error) : error;
  }
}

/** Resolves to a warning for each file of a tool's that was rescued from the earlier build. */
export function writeBuild(
  root: string,
  options: BuildOptions,
  inputs: Inputs,
  { files, records = {}, state }: BuildOutput,
): Promise<Diagnostic[]> {
  const folder = outputOf(options);
  const save = (name: string, text: string): void => writeWhole(root, name, text, folder);
  const write = (): Diagnostic[] => {
    const previous = readRecord(root, "state.json", folder);
    // If this process dies halfway, the next one must not take the output for fresh.
    if (previous?.key) save("state.json", JSON.stringify({ ...previous, key: "" }));
    const { written, diagnostics } = replaceApp(
      root,
      options.dataFolder,
      files,
      previous?.written ?? {},
      folder,
      inputs,
    );
    if (!fs.existsSync(path.join(root, folder, ".gitignore"))) save(".gitignore", "*\n");
    for (const [name, text] of Object.entries(records)) save(name, text);
    save("state.json", JSON.stringify({ ...state, written }));
    return diagnostics;
  };
  return whileWriting(root, write, folder);
}

/** Removes `.build`. Resolves to a warning for each file of a tool's that was rescued from it. */
export function clean(root: string, dataFolder: string): Promise<Diagnostic[]> {
  return whileWriting(root, () => {
    const others = fs.readdirSync(path.join(root, ".build")).filter((name) => /^(dev|mcp|local)-/.test(name));
    const diagnostics = [".build", ...others.map((name) => `.build/${name}`)].flatMap((folder) => {
      const { written = {} } = readRecord(root, "state.json", folder) ?? {};
      return replaceApp(root, dataFolder, new Map(), written, folder).diagnostics;
    });
    fs.rmSync(path.join(root, ".build"), { recursive: true });
    return diagnostics;
  });
}
