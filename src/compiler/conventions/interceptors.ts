import { type Diagnostic, errorIn } from "../../core/errors/diagnostic.ts";
import { isAtTop, isSearched, type ProjectFile, SOURCE_FILE } from "../project/files.ts";
import type { Convention } from "./convention.ts";

// Without regard to letter case, and with 2 before 10.
const sortKey = (name: string): string => name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(12, "0"));

function findInterceptors(files: ProjectFile[]): { modules: ProjectFile[]; diagnostics: Diagnostic[] } {
  const atTop = files.filter((file) => isAtTop(file) && isSearched(file));
  const modules = atTop
    .filter(({ name }) => SOURCE_FILE.test(name))
    .sort((a, b) => (sortKey(a.name) < sortKey(b.name) ? -1 : 1));
  const message = "Only .ts, .mts, .js and .mjs files are interceptors. Rename this one, or move it to a subfolder.";
  const diagnostics = atTop
    .filter(({ name }) => /\.([jt]sx|c[jt]s|bx)$/i.test(name))
    .map(({ name }) => errorIn(name, "ineffective-interceptor", message));
  const unused = modules.length ? undefined : files.find((file) => isSearched(file) && SOURCE_FILE.test(file.name));
  if (unused) {
    const message = "Only files directly under interceptors/ are interceptors, and there is none. Move this one up.";
    diagnostics.push(errorIn(unused.name, "ineffective-interceptor", message));
  }
  return { modules, diagnostics };
}

/** Each extension's come in turn, and the agent's own last. */
export const compile: Convention = (files) => {
  const owners = [...new Set(files.map(({ base }) => base))];
  const found = owners.map((owner) => findInterceptors(files.filter(({ base }) => base === owner)));
  const modules = found.flatMap((each) => each.modules);
  const diagnostics = found.flatMap((each) => each.diagnostics);
  return {
    name: "interceptors",
    config: modules.length ? modules.map(({ name }) => name) : undefined,
    modules,
    diagnostics,
  };
};
