// A file stays as it was given. If `beforeContent` changes its text, a model gets that text in place of the file.
import type { FileInfo } from "../../core/api/run.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { hooksOf } from "../calls/hooks/run-hooks.ts";
import { withheld } from "../calls/hooks/screen-content.ts";
import type { Preview } from "../log/entries.ts";
import { isPicture, labelOf } from "./file-label.ts";
import type { ModelRun } from "./model-run.ts";

/** `readWhole` gives all of the file's text, unless there is too much. */
export async function screenPreview(
  active: ModelRun,
  file: FileInfo,
  preview: Preview,
  readWhole: () => Promise<string | undefined>,
  signal: AbortSignal,
): Promise<Preview> {
  const { id, name, mediaType } = file;
  const source = active.journal.state.files.some((made) => made.id === id) ? "attachment" : "upload";
  // A model may be sent a PDF as it is, and would then read more than the preview.
  const isPdf = mediaType === "application/pdf";
  const unread = (error: unknown): undefined => {
    if (!isAgentfoldError(error)) throw error;
  };
  const whole = isPdf ? await readWhole().catch(unread) : undefined;
  const given = isPicture(file) ? `${labelOf(file)}]` : `${labelOf(file)}]\n${whole ?? preview.text}`;
  try {
    const text = await hooksOf(active, signal).beforeContent({ source, text: given, name, mediaType });
    if (text === given && (!isPdf || whole !== undefined)) return preview;
    // Of a picture, only the name can have changed.
    if (isPicture(file)) return { ...preview, name: "image" };
    return {
      file: id,
      text: text || "[A file is withheld.]",
      isCut: whole === undefined && preview.isCut,
      replacesFile: true,
    };
  } catch (error) {
    return { file: id, text: withheld("A file")(error), replacesFile: true };
  }
}
