// An extension is an installed package that is laid out as a project. Its files join those of the agent that names it.

import fs from "node:fs";
import path from "node:path";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import { type Diagnostic, warningIn } from "../../core/errors/diagnostic.ts";
import { isInside } from "../../core/system/paths.ts";
import { listFolder, localName, type ProjectFile } from "../project/files.ts";
import type { Inputs } from "../project/inputs.ts";
import { findPackage, installCommand } from "../project/installed.ts";
import { readManifest } from "../project/packages.ts";
import type { Project } from "../project/project.ts";
import type { CompiledSettings } from "./compiled-settings.ts";

const CONTRIBUTED = /^(tools|skills|interceptors)(?=\/|$)/i;
const NOT_CONTRIBUTED = /^(knowledge|subagents|commands|mcp|gateways|schedules|(services|sandbox)\.m?[jt]s)$/i;

/** A linked package also holds what its author would not publish. */
export function publishedEntries(real: string): string[] {
  const { files } = readManifest(real);
  const tops = Array.isArray(files)
    ? files
        .filter((pattern) => pattern[0] !== "!")
        .map((pattern) => pattern.replace(/^\.?\//, "").split("/")[0] as string)
    : ["*"];
  const isEverything = tops.some((top) => /[*?{[]|^\.?$/.test(top));
  return fs
    .readdirSync(real)
    .filter((entry) => isEverything || tops.includes(entry) || entry === "package.json" || CONTRIBUTED.test(entry));
}

function listPackage(
  root: string,
  folder: string,
  extension: string,
  inputs: Inputs,
  diagnostics: Diagnostic[],
): ProjectFile[] {
  const real = fs.realpathSync(path.join(root, folder));
  const entries = publishedEntries(real);
  for (const entry of entries.filter((each) => NOT_CONTRIBUTED.test(each))) {
    const message = `An extension adds only its tools, skills and interceptors, so ${entry} of ${extension} is not used.`;
    diagnostics.push(warningIn(`${folder}/${entry}`, "unused-file", message));
  }
  const listing = listFolder(root, folder, {
    place: real,
    // The project may be an example inside the package.
    admits: (place) =>
      path.basename(place) !== "node_modules" &&
      place !== root &&
      (path.dirname(place) !== real || entries.includes(path.basename(place))),
  });
  diagnostics.push(...listing.diagnostics);
  // These names are not in the build's key, but a folder's stamp changes with its entries.
  for (const place of [...listing.folders, ...listing.files.map((file) => file.real)])
    if (place === real || !isInside(place, root)) inputs.add(place);
  return listing.files.map((file) => ({ ...file, base: `${folder}/`, extension }));
}

/** The project with the files of its extensions, which come before its own. */
export function withExtensions(project: Project, { settings, problem }: CompiledSettings, inputs: Inputs): Project {
  const names = settings.extensions ?? [];
  const diagnostics = [...project.diagnostics];
  const extensionFiles = names.flatMap((name, index) => {
    if (names.indexOf(name) < index) return [];
    const refuse = (code: ErrorCode, message: string): [] => {
      diagnostics.push(problem(code, message, "extensions", index));
      return [];
    };
    const folder = findPackage(project, name, inputs);
    if (!folder)
      return refuse("missing-extension", `${name} is not installed. Run "${installCommand(project.root)} ${name}".`);
    try {
      const files = listPackage(project.root, folder, name, inputs, diagnostics);
      if (files.some((file) => CONTRIBUTED.test(localName(file)))) return files;
      const message = `${name} is no extension: it has no tools/, skills/ or interceptors/ at its top. If you publish it, list those under "files" in its package.json.`;
      return refuse("invalid-extension", message);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      return refuse("invalid-extension", `${folder}/package.json is not valid JSON. Install ${name} again.`);
    }
  });
  const joined = (folder: string, own: ProjectFile[] = []): ProjectFile[] => [
    ...extensionFiles.filter((file) => localName(file).toLowerCase().startsWith(`${folder}/`)),
    ...own,
  ];
  const folders = ["skills", "interceptors"]
    .map((folder) => [folder, joined(folder, project.folders[folder])] as const)
    .filter(([, files]) => files.length);
  return {
    ...project,
    toolFiles: joined("tools", project.toolFiles),
    folders: { ...project.folders, ...Object.fromEntries(folders) },
    extensionFiles,
    diagnostics,
  };
}
