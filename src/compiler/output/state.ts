import fs from "node:fs";
import path from "node:path";
import type { AgentInfo } from "../../core/api/agent-info.ts";
import type { Settings } from "../../core/config/settings.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { Stamps } from "../project/inputs.ts";
import type { ToolReading } from "../types/tool-reading.ts";
import type { Written } from "./replace-app.ts";

/** What the last good build was made from. Losing it costs only a full build. */
export interface BuildState {
  /** Covers the compiler, the project's place and the names of its files. */
  key: string;
  environment: string;
  stamps: Stamps;
  written: Written;
  warnings: Diagnostic[];
  /** Errors that `call` could overlook when it made this build. */
  modelDiagnostics: Diagnostic[];
}

/** Enough of an agent's definition to put its prompt together without loading its code. */
export interface AgentOutline {
  /** Its folder in the app. */
  home: string;
  settings: Settings;
  features: { name: string; config: unknown }[];
}

/** Kept apart from the state because it is large, and a command that finds the build fresh does not need it. */
export interface BuildCache {
  stamps: Stamps;
  key: string;
  info: AgentInfo;
  /** By the agent's id. The root's is empty. */
  outlines: Record<string, AgentOutline>;
  reading: ToolReading;
}

interface Records {
  "state.json": BuildState;
  "cache.json": BuildCache;
}

export function readRecord<Name extends keyof Records>(
  root: string,
  name: Name,
  output = ".build",
): Records[Name] | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(root, output, name), "utf8"));
  } catch {
    return undefined;
  }
}

export function writeWhole(root: string, name: string, text: string, output = ".build"): void {
  const file = path.join(root, output, name);
  fs.writeFileSync(`${file}.new`, text);
  fs.renameSync(`${file}.new`, file);
}
