import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../../../core/errors/error.ts";
import { isRecord, type JsonSchema, schemaAt } from "../../../core/json/json-schema.ts";
import { relativePath } from "../../../core/system/paths.ts";
import { readTextFile } from "../../../core/system/text-file.ts";
import { isHidden } from "../../project/files.ts";
import { parseApiFile } from "./parse-file.ts";

/** Any part of a document may be missing or of the wrong type. */
export type Node = Record<string, unknown>;

export const nodeOf = (value: unknown): Node => (isRecord(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const textOf = (value: unknown): string => (typeof value === "string" ? value.trim() : "");
/** Some generators put quotes around every value. */
export const isTrue = (value: unknown): boolean => value === true || value === "true";

const LONGEST_CHAIN = 64;

/** Makes the references of another file mean the same from any place. */
function anchorReferences(value: unknown, file: string, seen = new Set<unknown>()): void {
  if (typeof value !== "object" || !value || seen.has(value)) return;
  seen.add(value);
  const node = value as Node;
  if (typeof node.$ref === "string" && !isRemote(node.$ref)) {
    const [name, pointer] = partsOf(node.$ref);
    node.$ref = `${encodeURI(name ? path.resolve(path.dirname(file), name) : file)}#${pointer}`;
  }
  for (const child of Object.values(node)) anchorReferences(child, file, seen);
}

const isRemote = (reference: string): boolean => /^([a-z][a-z\d+.-]+:|\/\/)/i.test(reference);

function partsOf(reference: string): [file: string, pointer: string] {
  // People often leave a percent sign as it is.
  const [file = "", pointer = ""] = reference.replace(/%(?![\da-f]{2})/gi, "%25").split("#");
  return [decodeURI(file), pointer];
}

/** An OpenAPI document, with the files that it refers to. References are followed on demand, since they form circles. */
export class ApiDocument {
  readonly root: Node;
  readonly isSwagger: boolean;
  /** The content of each file that was looked for, or why it has none. */
  readonly files = new Map<string, unknown>();
  readonly #project: string;
  readonly #file: string;
  readonly #targets = new Map<string, unknown>();

  /** What is thrown completes a sentence about the document. */
  constructor(project: string, file: string) {
    this.#project = project;
    this.#file = file;
    this.root = nodeOf(this.#contentOf(file));
    const { openapi, swagger } = this.root;
    this.isSwagger = /^2(\.|$)/.test(String(swagger));
    if (!this.isSwagger && !/^3(\.|$)/.test(String(openapi)))
      throw new Error('it has neither "openapi: 3.x" nor "swagger: 2.0" at its top');
  }

  /** What a reference leads to, which may be another. */
  targetOf(reference: string): unknown {
    if (this.#targets.has(reference)) return this.#targets.get(reference);
    if (isRemote(reference))
      throw new Error(`it refers to ${reference}, and a build downloads nothing. Save that beside the document`);
    const [name, pointer] = partsOf(reference);
    const file = name ? path.resolve(path.dirname(this.#file), name) : this.#file;
    const shown = name ? relativePath(this.#project, file) : "";
    let content: unknown;
    try {
      content = this.#contentOf(file);
    } catch (error) {
      throw new Error(`it refers to ${shown}, but ${messageOf(error)}`);
    }
    const target = schemaAt(content as JsonSchema, `#${pointer}`);
    if (!isRecord(target) && typeof target !== "boolean") throw new Error(`${shown}#${pointer} leads nowhere`);
    this.#targets.set(reference, target);
    return target;
  }

  /** The object that `value` is or refers to. What stands beside a reference wins. */
  resolve(value: unknown): Node {
    let node = nodeOf(value);
    for (let steps = 0; typeof node.$ref === "string"; steps++) {
      const { $ref, ...beside } = node;
      if (steps > LONGEST_CHAIN) throw new Error(`${$ref} leads back to itself`);
      node = { ...nodeOf(this.targetOf($ref)), ...beside };
    }
    return node;
  }

  #contentOf(file: string): unknown {
    if (!this.files.has(file)) {
      try {
        this.files.set(file, this.#read(file));
      } catch (error) {
        this.files.set(file, error);
      }
    }
    const content = this.files.get(file);
    if (content instanceof Error) throw content;
    return content;
  }

  #read(file: string): unknown {
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Error("there is no such file");
    if ([file, fs.realpathSync(file)].some((name) => isHidden(this.#project, name)))
      throw new Error("no build reads a name that starts with a dot");
    const content = parseApiFile(file, readTextFile(file));
    if (file !== this.#file) anchorReferences(content, file);
    return content;
  }
}
