// Copies installed packages from any layout into one plain node_modules, in which each finds the versions that it has now.

import fs from "node:fs";
import path from "node:path";
import { OWN_MODULES } from "../../compiler/code/bundle.ts";
import { sha256 } from "../../compiler/project/hash.ts";
import { installCommand } from "../../compiler/project/installed.ts";
import { packageFile } from "../../compiler/project/package-files.ts";
import { findUp, type Manifest, readManifest } from "../../compiler/project/packages.ts";
import { publishedEntries } from "../../compiler/settings/extensions.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { type Machine, thisMachine } from "../../core/system/machine.ts";
import { relativePath } from "../../core/system/paths.ts";
import type { Contents } from "./contents.ts";
import { findDottedCode } from "./dotted-code.ts";
import { judgeAddons, platformOf, runsOn } from "./platform.ts";

/** Left out unless the agent's code imports them, or a package has them as plain dependencies. */
const BUILD_TOOLS = /^(typescript|esbuild|@types\/.*)$/;

interface Placed {
  name: string;
  folder: string;
  place: string;
}

const findInstalled = (from: string, name: string): string | undefined => findUp(from, `node_modules/${name}`);

const isGenerated = ({ name }: Placed): boolean => name.startsWith(".");

/** Generated code names no dependencies, and loads the package that it is for: `.prisma/client` is for `@prisma/client`. */
function manifestOf(placed: Placed): Manifest {
  if (!isGenerated(placed)) return readManifest(placed.folder);
  const stem = placed.name.slice(1);
  const names = [stem, ...fs.readdirSync(placed.folder).map((entry) => `@${stem}/${entry}`)];
  return { peerDependenciesMeta: Object.fromEntries(names.map((name) => [name, { optional: true }])) };
}

export class Dependencies {
  /** The packages whose addons load only in the major version of Node that installed them. */
  readonly boundToNode: string[] = [];
  /** The files of workspace packages and generated code, which are the user's own. */
  readonly ownFiles: string[] = [];
  readonly #root: string;
  readonly #machine: Machine;
  readonly #wanted = new Map<string, Placed>();
  /** By real folder. Each is copied once, so that a package's state and classes stay shared. */
  readonly #placed = new Map<string, Placed>();
  /** The real folder behind each place, be that a copy or a link. */
  readonly #taken = new Map<string, string>();
  #needsAgentfold = false;

  constructor(root: string, machine: Machine) {
    this.#root = root;
    this.#machine = machine;
  }

  /** Notes that the app imports this package, and returns its place, which does not depend on the order of calls. */
  want(name: string, folder: string): string {
    const isReachable = findInstalled(this.#root, name) === folder;
    const apart = isReachable ? "" : `modules/${sha256(relativePath(this.#root, folder)).slice(0, 8)}/`;
    const place = `${apart}node_modules/${name}`;
    this.#wanted.set(place, { name, folder, place });
    return place;
  }

  wantByName(name: string): void {
    const folder = findInstalled(this.#root, name);
    if (folder) this.want(name, folder);
  }

  /** Adds what was wanted and the dependencies in `own`, which code may load by a computed name, with all that they need. */
  copyInto(contents: Contents, own: Manifest): void {
    const declared = this.#needsOf({ name: "The project", folder: this.#root, place: "" }, own);
    for (const [name, folder] of declared) if (!BUILD_TOOLS.test(name)) this.want(name, folder);
    for (const place of [...this.#wanted.keys()].sort()) this.#put(contents, this.#wanted.get(place) as Placed);
    // The list grows as it is read, so a package's needs are all placed before those of the packages beneath it.
    for (const dependent of this.#placed.values()) {
      const generated = this.#copy(contents, dependent);
      for (const [name, folder] of [...this.#needsOf(dependent, manifestOf(dependent)), ...generated])
        this.#provide(contents, dependent, name, folder);
    }
    this.#linkOptionalPeers(contents);
    if (this.#needsAgentfold) addAgentfold(contents);
  }

  #needsOf({ name: dependent, folder, place }: Placed, manifest: Manifest): [name: string, folder: string][] {
    const { dependencies = {}, optionalDependencies = {}, peerDependencies = {}, peerDependenciesMeta } = manifest;
    const peers = Object.keys(peerDependencies).filter(
      (name) => !peerDependenciesMeta?.[name]?.optional && !BUILD_TOOLS.test(name),
    );
    const names = new Set([...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers]);
    if (names.delete("agentfold") && place) this.#needsAgentfold = true;
    const needs = [...names].sort().flatMap((name): [string, string][] => {
      if (name.startsWith("@types/")) return [];
      const found = findInstalled(folder, name);
      if (name in optionalDependencies)
        return found && runsOn(readManifest(found), this.#machine) ? [[name, found]] : [];
      if (found) return [[name, found]];
      if (!(name in dependencies) || (!place && BUILD_TOOLS.test(name))) return [];
      const installer = installCommand(this.#root).split(" ")[0];
      const message = `${dependent} depends on ${name}, which is not installed. Run "${installer} install".`;
      throw new AgentfoldError("missing-package", message);
    });
    // Binaries often come as one optional package for each platform, which is named after it.
    const { os, cpu } = this.#machine;
    const binaries = Object.keys(optionalDependencies).filter((name) => name.includes(os) && name.includes(cpu));
    if (binaries.length && this.#isForeign() && !needs.some(([name]) => binaries.includes(name)))
      this.#refuse(
        dependent,
        binaries.map((name) => `"${name}@${optionalDependencies[name]}"`),
      );
    return needs;
  }

  #isForeign(): boolean {
    return platformOf(this.#machine) !== platformOf(thisMachine());
  }

  #refuse(name: string, binaries?: string[]): never {
    // Installing everything for the other platform would replace the compiler's own binaries.
    const command = installCommand(this.#root).startsWith("npm")
      ? `run: npm install --no-save --force ${binaries?.join(" ")}`
      : "have your package manager install for both platforms, as with supportedArchitectures.";
    const advice = binaries ? `Package on such a machine, or ${command}` : "Package on such a machine.";
    const message = `${name} has native code, and none is installed for ${platformOf(this.#machine)}. ${advice}`;
    throw new AgentfoldError("wrong-platform", message);
  }

  /** The real folder that Node would find for `name` from this place. */
  #lookUp(place: string, name: string): string | undefined {
    const found = this.#taken.get(path.posix.join(place, "node_modules", name));
    return found ?? (place === "." ? undefined : this.#lookUp(path.posix.dirname(place), name));
  }

  #provide(contents: Contents, dependent: Placed, name: string, folder: string): void {
    const seen = this.#lookUp(dependent.place, name);
    if (seen !== folder)
      this.#put(contents, { name, folder, place: `${seen ? `${dependent.place}/` : ""}node_modules/${name}` });
  }

  #put(contents: Contents, wanted: Placed): void {
    const first = this.#placed.get(wanted.folder);
    this.#taken.set(wanted.place, wanted.folder);
    if (first) contents.entries.set(wanted.place, { link: first.place });
    else this.#placed.set(wanted.folder, wanted);
  }

  /** These bring nothing in, but must find the right version of what is there. */
  #linkOptionalPeers(contents: Contents): void {
    for (const dependent of this.#placed.values()) {
      for (const name of Object.keys(manifestOf(dependent).peerDependenciesMeta ?? {})) {
        const folder = findInstalled(dependent.folder, name);
        if (folder && this.#placed.has(folder)) this.#provide(contents, dependent, name, folder);
      }
    }
  }

  /** Returns the generated code that the package loads. */
  #copy(contents: Contents, placed: Placed): Map<string, string> {
    const { name, folder, place } = placed;
    const isLinked = !folder.split(path.sep).includes("node_modules");
    const published = isLinked ? publishedEntries(folder) : undefined;
    const isPublished = (each: string): boolean =>
      !published || path.dirname(each) !== folder || published.includes(path.basename(each));
    const files = contents.add(place, folder, isPublished);
    const { generated, inner } = findDottedCode(folder, files);
    for (const each of inner) {
      const message = `${name} loads code from ${each}, and no folder of yours that starts with a dot is packed. Rename it.`;
      if (isLinked) throw new AgentfoldError("cannot-include", message);
      files.push(...contents.add(`${place}/${relativePath(folder, each)}`, each));
    }
    if (isLinked || isGenerated(placed)) this.ownFiles.push(...files);
    const addons = files.filter((file) => file.endsWith(".node"));
    const verdict = addons.length ? judgeAddons(addons, this.#machine) : undefined;
    if (this.#isForeign() && (verdict === "none" || !runsOn(manifestOf(placed), this.#machine))) this.#refuse(name);
    if (verdict === "this-node") this.boundToNode.push(name);
    return generated;
  }
}

/** For packages that import agentfold: what a tool gets under that name, which has no compiler. */
function addAgentfold({ entries }: Contents): void {
  const exports: Record<string, string> = {};
  for (const [specifier, file] of Object.entries(OWN_MODULES)) {
    exports[specifier.replace("agentfold", ".")] = `./${file}`;
    entries.set(`node_modules/agentfold/${file}`, { from: packageFile(file) });
  }
  entries.set("node_modules/agentfold/package.json", { text: JSON.stringify({ name: "agentfold", exports }) });
}
