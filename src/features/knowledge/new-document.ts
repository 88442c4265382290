// From what an admin gives to what is stored.
import type { NewDocument } from "../../core/api/knowledge.ts";
import type { FileContent } from "../../core/api/run.ts";
import { type Document, formatByName, isPacked, textOfDocument } from "../../core/documents/document.ts";
import { passagesOf } from "../../core/documents/passages.ts";
import { readDocument } from "../../core/documents/read-document.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { checkId, invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { Passage } from "../../core/knowledge/shard.ts";
import { ShardWriter } from "../../core/knowledge/shard-writer.ts";
import { termsOfPassage } from "../../core/knowledge/terms.ts";
import { pacer } from "../../core/system/pacer.ts";
import type { FileStore, Store } from "../../engine/store/store.ts";
import type { Sql } from "../../engine/store/tables.ts";
import { type Caller, ownReach } from "../../runtime/access/rules.ts";
import { toStoredFile } from "../../runtime/store/files.ts";
import { getDocument, type IndexedDocument, rolesOf } from "./document-store.ts";
import { passagesOfDocument } from "./passage-store.ts";

const FIELDS = ["text", "file", "title", "roles"];
const MOST_CHARACTERS = 8_000_000;
/** No encoding takes more than four bytes for a character, and the reader allows a page 2 MiB more for its markup. */
const MOST_TEXT_BYTES = 4 * MOST_CHARACTERS + 2 * 1024 * 1024;
const MOST_PASSAGES = 50_000;
const LONGEST_TITLE = 500;
const MOST_ROLES = 100;

interface Content {
  text: string;
  passages: Passage[];
  fileName?: string;
  warnings: string[];
}

function tooLarge(): AgentfoldError {
  const [characters, passages] = [MOST_CHARACTERS, MOST_PASSAGES].map((most) => most.toLocaleString("en"));
  return new AgentfoldError(
    "too-large",
    `A document may have ${characters} characters in ${passages} passages. Split it.`,
  );
}

function check(given: NewDocument): void {
  // A misspelt "roles" would open the document to everyone.
  const stranger = Object.keys(Object(given)).find((key) => !FIELDS.includes(key));
  if (stranger) throw invalidRequest(`"${stranger}" is not a known field.${didYouMean(stranger, FIELDS)}`);
  const { text, file, title, roles } = Object(given) as NewDocument;
  if ((text === undefined) === (file === undefined)) throw invalidRequest('A document needs either "text" or "file".');
  if (text !== undefined && typeof text !== "string") throw invalidRequest('"text" must be given as string.');
  if (title !== undefined && (typeof title !== "string" || title.length > LONGEST_TITLE))
    throw invalidRequest(`"title" must be text of at most ${LONGEST_TITLE} characters.`);
  if (roles === undefined) return;
  if (!Array.isArray(roles) || roles.length > MOST_ROLES)
    throw invalidRequest(`"roles" must list up to ${MOST_ROLES} roles. An empty list lets everyone find the document.`);
  for (const role of roles) checkId("A role", role ?? "");
}

/** Text that is sure to pass the limit is refused unread. A PDF or Office file may be mostly pictures. */
function checkSize({ name, mediaType }: Pick<FileContent, "name" | "mediaType">, size: number): void {
  const format = formatByName(name);
  const isText = format ? !isPacked(format) : /^text\/|json/.test(mediaType);
  if (isText && size > MOST_TEXT_BYTES) throw tooLarge();
}

async function fileFrom(file: FileContent | string, files: FileStore, caller: Caller): Promise<FileContent> {
  if (typeof file !== "string") return Object(file);
  const info = await files.info(file, ownReach(caller));
  if (info) checkSize(info, info.size);
  const data = info && (await files.data(file));
  if (!data) throw notFound("file");
  return { ...info, data };
}

async function contentFrom(id: string, document: Document, fileName?: string): Promise<Content> {
  if (document.isCut) throw tooLarge();
  const passages: Passage[] = [];
  const pause = pacer();
  for (const passage of passagesOf(id, document)) {
    if (passages.push(passage) > MOST_PASSAGES) throw tooLarge();
    await pause();
  }
  if (!passages.length)
    throw invalidRequest(
      fileName ? `${fileName} has no text. If it is a scan, run OCR on it.` : '"text" has no words.',
    );
  return { text: textOfDocument({ ...document, warnings: [] }), passages, fileName, warnings: document.warnings };
}

async function readFile(id: string, file: FileContent): Promise<Content> {
  const { name, data } = toStoredFile(file);
  checkSize({ name, mediaType: file.mediaType }, data.length);
  const source = { name, bytes: data, mediaType: file.mediaType };
  const document = await readDocument(source, { characters: MOST_CHARACTERS }).catch((error: unknown) => {
    if (!isAgentfoldError(error)) throw error;
    const code = error.code === "document-too-large" ? "too-large" : "invalid-request";
    throw new AgentfoldError(code, `${name} cannot be read. ${error.message}`, { cause: error });
  });
  return contentFrom(id, document, name);
}

async function readText(db: Sql, tenant: string, id: string, text: string): Promise<Content> {
  const earlier = await getDocument(db, tenant, id);
  // A file's text that is put back as it was, with other roles perhaps, keeps its pages.
  if (earlier?.fileName && earlier.text === text) {
    const passages = (await passagesOfDocument(db, tenant, id)).map(({ passage }) => passage);
    if (passages.length) return { text, passages, fileName: earlier.fileName, warnings: [] };
  }
  const isCut = text.length > MOST_CHARACTERS;
  return contentFrom(id, { format: "markdown", parts: [{ text: text.toWellFormed() }], warnings: [], isCut });
}

/** Checks, reads and indexes a document. */
export async function indexDocument(
  { sql, files }: Store,
  { caller, tenant, id }: { caller: Caller; tenant: string; id: string },
  given: NewDocument,
): Promise<IndexedDocument & Pick<Content, "warnings">> {
  check(given);
  const title = given.title?.trim().toWellFormed() || undefined;
  const { fileName, ...content } = await (given.file === undefined
    ? readText(sql, tenant, id, given.text)
    : readFile(id, await fileFrom(given.file, files, caller)));
  const passages = content.passages.map(({ file, title: _earlier, ...rest }) => ({
    passage: { file, title, ...rest },
  }));
  const listed = given.roles ?? (await rolesOf(sql, tenant, id));
  const roles = listed?.length ? listed : undefined;
  const writer = new ShardWriter();
  const pause = pacer();
  writer.beginDocument({ name: id, roles });
  for (const { passage } of passages) {
    await pause();
    writer.addPassage(termsOfPassage(id, passage));
  }
  const shard = { data: writer.encode(), passages: passages.length };
  return { ...content, id, details: { title, roles, fileName }, passages, shard, keepsRoles: !given.roles };
}
