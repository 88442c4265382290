import fs from "node:fs";
import type { Document } from "../../../core/documents/document.ts";
import { passagesOf } from "../../../core/documents/passages.ts";
import { LIMITS, readDocument } from "../../../core/documents/read-document.ts";
import { type Diagnostic, warningIn } from "../../../core/errors/diagnostic.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { ShardWriter } from "../../../core/knowledge/shard-writer.ts";
import { termsOfPassage } from "../../../core/knowledge/terms.ts";
import type { ProjectFile } from "../../project/files.ts";
import { sha256 } from "../../project/hash.ts";
import type { Cache } from "../cache.ts";
import { pathInKnowledge } from "./access.ts";

export interface KnowledgeFile extends ProjectFile {
  hash: string;
  /** Where its text is cached, if it is slow to read. */
  textFile?: string;
}

interface IndexedShard {
  hash: string;
  passages: number;
  diagnostics: Diagnostic[];
}

/** Nobody waits for a build as for an answer, and what it has read is cached. */
const READING_MS = 10 * 60_000;

async function read({ name, real, textFile, hash }: KnowledgeFile, cache: Cache): Promise<Document | string> {
  const cached = textFile && cache.readJson<Document>(textFile);
  if (cached) return cached;
  const bytes = fs.readFileSync(real);
  const document = await readDocument({ name, bytes }, { milliseconds: READING_MS }).catch(messageOf);
  if (textFile && typeof document !== "string" && sha256(bytes) === hash)
    cache.write(textFile, JSON.stringify(document));
  return document;
}

/** Makes the shard of these documents, unless the cache has it. */
export async function indexShard(documents: KnowledgeFile[], cache: Cache): Promise<IndexedShard & { file: string }> {
  const key = sha256(JSON.stringify(documents.map(({ name, hash }) => [name, hash])));
  const [file, recordFile] = [cache.place("shard", key), cache.place("record", key)];
  const known = cache.readJson<IndexedShard>(recordFile);
  if (known && cache.claim(file, known.hash)) return { ...known, file };

  const writer = new ShardWriter();
  const diagnostics: Diagnostic[] = [];
  for (const document of documents) {
    const { name } = document;
    const content = await read(document, cache);
    if (typeof content === "string") {
      diagnostics.push(warningIn(name, "unreadable-document", `This cannot be read, so it is left out. ${content}`));
      continue;
    }
    const found = [...passagesOf(name, content)];
    const path = pathInKnowledge(name);
    writer.beginDocument({ name: path });
    for (const passage of found) writer.addPassage(termsOfPassage(path, passage), passage);
    if (!found.length)
      diagnostics.push(
        warningIn(name, "no-text", "This has no text, so it is left out. If it is a scan, run OCR on it."),
      );
    else for (const message of content.warnings) diagnostics.push(warningIn(name, "partly-read", message));
    if (content.isCut) {
      const message = `Only its first ${LIMITS.characters.toLocaleString("en")} characters are read. Split it.`;
      diagnostics.push(warningIn(name, "partly-read", message));
    }
  }
  const bytes = writer.encode();
  const record = { hash: sha256(bytes), passages: writer.passages, diagnostics };
  cache.write(file, bytes);
  // A document that was saved meanwhile must not be remembered under its old hash.
  if (documents.every(({ real, hash }) => sha256(fs.readFileSync(real)) === hash))
    cache.write(recordFile, JSON.stringify(record));
  return { ...record, file };
}
