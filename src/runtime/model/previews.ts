// What a model reads of a file. Being logged, a preview is made once, and stays as it was in every later request.
import pLimit from "p-limit";
import type { FileInfo } from "../../core/api/run.ts";
import { type Document, formatByName, isPacked, textOfParts, textOfWarnings } from "../../core/documents/document.ts";
import { previewDocument } from "../../core/documents/read-document.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { endBetweenValues } from "../../core/text/between-values.ts";
import { filesOf, type Preview } from "../log/entries.ts";
import { isPicture } from "./file-label.ts";
import type { ModelHost, ModelRun } from "./model-run.ts";
import { screenPreview } from "./screen-preview.ts";
import { MOST_MEDIA_BYTES } from "./shed.ts";
import { copyOfStart, READ_RESULT } from "./weights.ts";

/** In characters. A file of up to `WHOLE` is shown whole, and of a longer one the first `START`. */
const WHOLE = 20_000;
const START = 4000;
/** For all files of one step together, and for a single file if the model has no way to read on. */
const TOGETHER = 200_000;
const LEAST = 200;
/** Each page is read from the file's start, so paging ends here. */
export const MOST_PAGED = 2_000_000;

const PACKED_TYPE = /pdf|officedocument|opendocument|ms-excel/;
const LEAST_BYTES = 1024 * 1024;

/** Bounds the bytes that wait for the reader. */
const inTurn = pLimit(4);

export interface FileText {
  text: string;
  warnings: string[];
  isCut: boolean;
}

function toFileText(document: Document, characters: number): FileText {
  const text = textOfParts(document.parts);
  return { text, warnings: document.warnings, isCut: document.isCut || text.length > characters };
}

/** The first `characters` of a stored file, or somewhat more. Throws as `readDocument` does. */
export const readStart = (
  { host }: { host: Pick<ModelHost, "store"> },
  { id, name, mediaType, size }: FileInfo,
  characters: number,
  signal: AbortSignal,
): Promise<FileText> =>
  inTurn(async () => {
    const needsAll = isPacked(formatByName(name)) || PACKED_TYPE.test(mediaType);
    if (needsAll && size > MOST_MEDIA_BYTES)
      throw new AgentfoldError("document-too-large", `It has more than ${MOST_MEDIA_BYTES} bytes.`);
    const wanted = needsAll ? size : Math.max(LEAST_BYTES, characters * 4 + 4);
    const bytes = (await host.store.files.data(id, wanted)) ?? new Uint8Array();
    const file = { name, mediaType, bytes, isPartial: bytes.length < size };
    const document = await previewDocument(file, { characters: characters + 1, signal });
    return toFileText({ ...document, isCut: document.isCut || file.isPartial }, characters);
  });

/** Ends with a whole line, unless that would lose much. */
function startOf(text: string, length: number): string {
  const end = text.lastIndexOf("\n", length);
  return copyOfStart(text, end > length / 2 ? end + 1 : endBetweenValues(text, length, length >> 1));
}

async function previewOf(active: ModelRun, file: FileInfo, share: number, signal: AbortSignal): Promise<Preview> {
  if (isPicture(file)) return { file: file.id, text: "[Its content is not shown.]" };
  const { host, journal, parent } = active;
  const canReadOn = !!host.toolbox.get(READ_RESULT)?.isOnDemand;
  const isUpload = !parent && filesOf(journal.state.request).some(({ id }) => id === file.id);
  const place = isUpload ? ` Tools find the whole file in the workspace, at ${JSON.stringify(file.name)}.` : "";
  let read: FileText;
  try {
    read = await readStart(active, file, canReadOn ? Math.min(share, WHOLE) : share, signal);
  } catch (error) {
    if (!isAgentfoldError(error) || !/^binary-file$|document/.test(error.code)) throw error;
    return { file: file.id, text: `[Its content is not shown. ${error.message}${place}]` };
  }
  const warnings = textOfWarnings(read.warnings);
  if (!read.isCut) return { file: file.id, text: warnings + read.text };
  const start = startOf(read.text, canReadOn ? Math.min(share, START) : share);
  const more = canReadOn ? ` ${READ_RESULT} with callId "${file.id}" and offset ${start.length} gives more.` : "";
  const text = `${warnings}${start}\n[Cut off: this is only the start of the file.${more}${place}]`;
  return { file: file.id, text, isCut: true };
}

/** Logs a preview of each of these files. This is the only way in for the text of a file. */
export async function previewFiles(active: ModelRun, files: FileInfo[], signal: AbortSignal): Promise<void> {
  const { host, journal } = active;
  const masked = (text: string): string => host.secrets.mask(text).toWellFormed();
  const share = Math.max(LEAST, Math.floor(TOGETHER / files.length));
  const previews: Preview[] = [];
  try {
    for (const file of files) {
      const made = await previewOf(active, file, share, signal);
      const preview = { ...made, text: masked(made.text) };
      const readWhole = async (): Promise<string | undefined> => {
        const read = await readStart(active, file, TOGETHER, signal);
        return read.isCut ? undefined : masked(textOfWarnings(read.warnings) + read.text);
      };
      previews.push(
        host.hooks.has("beforeContent") ? await screenPreview(active, file, preview, readWhole, signal) : preview,
      );
    }
  } catch (error) {
    if (signal.aborted) return;
    throw error;
  }
  if (!journal.isAbandoned) journal.record({ type: "previewed", previews });
}
