import { Busboy } from "@fastify/busboy";
import { invalidRequest } from "../core/errors/refusals.ts";

interface FormFile {
  name: string;
  mediaType: string;
  /** Throws in place of its end if the rest of the form is wrong. */
  chunks: AsyncIterable<Uint8Array>;
}

type Head = Omit<FormFile, "chunks">;

const badForm = (): Error => invalidRequest("The form must hold exactly one file.");

/** The file's name and type, then its bytes. The parser gets no more of the body than has been asked for. */
async function* contentsOf(body: AsyncIterable<Uint8Array>, contentType: string): AsyncGenerator<Head | Uint8Array> {
  if (!/;\s*boundary=[^;]/i.test(contentType)) throw badForm();
  const isPartAFile = (_field?: string, _type?: string, name?: string): boolean => name !== undefined;
  const form = new Busboy({ headers: { "content-type": contentType }, isPartAFile });
  const found: (Head | Uint8Array)[] = [];
  let [files, isBroken, wake] = [0, false, (): void => {}];
  function fail(): void {
    isBroken = true;
    wake();
  }
  form.on("error", fail).on("finish", () => wake());
  form.on("file", (_field, stream, name, _encoding, mediaType) => {
    if (files++) fail();
    found.push({ name, mediaType });
    stream.on("error", fail).on("data", (chunk: Buffer) => found.push(chunk));
  });
  async function feed(give: (done: () => void) => void): Promise<(Head | Uint8Array)[]> {
    if (!isBroken) await new Promise<void>((resolve) => give((wake = resolve)));
    if (isBroken) throw badForm();
    return found.splice(0);
  }
  // The parser may keep a piece of a chunk, so it gets a copy.
  for await (const chunk of body) yield* await feed((done) => form.write(Buffer.from(chunk), done));
  yield* await feed(() => form.end());
}

/** Resolves as soon as the one file of a `multipart/form-data` body begins. */
export async function fileInForm(body: AsyncIterable<Uint8Array>, contentType: string): Promise<FormFile> {
  const contents = contentsOf(body, contentType);
  const { value: head } = await contents.next();
  if (!head) throw badForm();
  return { ...(head as Head), chunks: contents as AsyncIterable<Uint8Array> };
}
