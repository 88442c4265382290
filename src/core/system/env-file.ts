import fs from "node:fs";
import path from "node:path";
import { parse } from "dotenv";
import { AgentfoldError } from "../errors/error.ts";
import { withReferences } from "./env-references.ts";
import { failToRead, filesNamed, readTextFile } from "./text-file.ts";

export type Env = Record<string, string | undefined>;

// What earlier calls put into process.env, which must not pass for the real environment of a second agent.
const LOADED = Symbol.for("agentfold.env");

function readEnvFile(folder: string, real: Env): Record<string, string> {
  try {
    const files = filesNamed(folder, [".env"]).filter((name) =>
      fs.statSync(path.join(folder, name), { throwIfNoEntry: false })?.isFile(),
    );
    if (files.length > 1)
      throw new AgentfoldError("duplicate-name", `There are both ${files.join(" and ")}. Keep one.`);
    const text = files[0] ? readTextFile(path.join(folder, files[0])) : "";
    return withReferences(parse(text), text, real);
  } catch (error) {
    return failToRead(error);
  }
}

/** The environment with the folder's `.env` beneath it. Tools find the same values in `process.env`. */
export function loadEnvFile(folder: string): Env {
  const loaded: Map<string, string> = Reflect.get(globalThis, LOADED) ?? new Map();
  Reflect.set(globalThis, LOADED, loaded);
  const env: Env = Object.fromEntries(
    Object.entries(process.env).filter(([name, value]) => loaded.get(name) !== value),
  );
  for (const [name, value] of Object.entries(readEnvFile(folder, env))) {
    env[name] ??= value;
    if (process.env[name] !== undefined) continue;
    process.env[name] = value;
    loaded.set(name, value);
  }
  return env;
}

export const dataFolderOf = (folder: string, env: Env): string => path.resolve(folder, env.AGENTFOLD_DATA || ".data");
