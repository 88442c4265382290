import { sha256 } from "../project/hash.ts";
import { findSqliteAddon, readRuntimeIndex } from "../project/package-files.ts";
import type { Project } from "../project/project.ts";

const keys = new WeakMap<Project, string>();

/** Covers the compiler, the project's place and the names of its files. */
export function keyOf(project: Project): string {
  const key = keys.get(project) ?? sha256(JSON.stringify([readRuntimeIndex().buildId, findSqliteAddon(), project]));
  keys.set(project, key);
  return key;
}
