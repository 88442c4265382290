import path from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import yauzl from "yauzl";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Source } from "../source.ts";
import { decode } from "../text/decode.ts";
import { type Element, findAll, parseTree } from "../tree.ts";

/** A link from one file of an Office document to another, or to an address. */
export interface Relation {
  /** Such as "styles" or "hyperlink". */
  type: string;
  target: string;
}

class SourceReader extends yauzl.RandomAccessReader {
  readonly #source: Source;

  constructor(source: Source) {
    super();
    this.#source = source;
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return Readable.from([this.#source.slice(start, end)], { objectMode: false });
  }
}

/** A ZIP file, of which only the entries that are asked for are unpacked. */
export class Archive {
  readonly #zip: yauzl.ZipFile;
  readonly #entries = new Map<string, yauzl.Entry>();
  readonly #limit: number;
  #unpacked = 0;

  private constructor(zip: yauzl.ZipFile, limit: number) {
    this.#zip = zip;
    this.#limit = limit;
  }

  static async open(source: Source, limit: number): Promise<Archive> {
    const zip = await yauzl.fromRandomAccessReaderPromise(new SourceReader(source), source.size, { autoClose: false });
    const archive = new Archive(zip, limit);
    for await (const entry of zip.eachEntry()) archive.#entries.set(entry.fileName.toLowerCase(), entry);
    return archive;
  }

  get names(): string[] {
    return [...this.#entries.keys()];
  }

  #refuseOver(bytes: number): void {
    if (bytes <= this.#limit) return;
    const message = `It unpacks to more than ${this.#limit / 1024 / 1024} MiB. Split it into smaller files.`;
    throw new AgentfoldError("document-too-large", message);
  }

  /** For a library that unpacks all entries itself, and trusts the sizes that they claim. */
  async checkSizes(): Promise<void> {
    const entries = [...this.#entries.values()];
    this.#refuseOver(entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0));
    for (const entry of entries) await finished((await this.#zip.openReadStreamPromise(entry)).resume());
  }

  /** Fails if the entry is larger than it claims. */
  async text(name = ""): Promise<string | undefined> {
    const entry = this.#entries.get(name.toLowerCase());
    if (!entry) return undefined;
    this.#unpacked += entry.uncompressedSize;
    this.#refuseOver(this.#unpacked);
    return (await decode(await buffer(await this.#zip.openReadStreamPromise(entry)), "utf-8"))?.text;
  }

  async xml(name?: string): Promise<Element | undefined> {
    const text = await this.text(name);
    return text === undefined ? undefined : parseTree(text, "xml");
  }

  /** By their ids. Those of "" are the archive's own. */
  async relations(name: string): Promise<Map<string | undefined, Relation>> {
    const { dir, base } = path.posix.parse(name);
    const list = findAll(await this.xml(path.posix.join(dir, "_rels", `${base}.rels`)), "Relationship");
    return new Map(
      list.map(({ attributes: { Id, Type = "", Target = "", TargetMode } }) => [
        Id,
        {
          type: path.posix.basename(Type),
          target: TargetMode === "External" ? Target : path.posix.resolve("/", dir, Target).slice(1),
        },
      ]),
    );
  }
}

export const targetsOf = (relations: Map<unknown, Relation>, wanted: string): string[] =>
  [...relations.values()].flatMap(({ type, target }) => (type === wanted ? [target] : []));
