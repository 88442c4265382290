import * as z from "zod/mini";
import { AgentfoldError } from "../core/errors/error.ts";
import { notFound } from "../core/errors/refusals.ts";
import { nextTurn } from "../core/system/pacer.ts";
import { formatBytes } from "../core/text/figures.ts";
import type { FileSource } from "../engine/store/store.ts";
import { reachOf } from "../runtime/access/rules.ts";
import { describeFile, PART_BYTES } from "../runtime/store/files.ts";
import type { HttpRequest, Pieces, Reply } from "./exchange.ts";
import { type Route, type RouteInput, route } from "./route.ts";

const UNKNOWN_TYPE = "application/octet-stream";
/** What a form may hold besides its file. */
const FORM_BYTES = 1024 * 1024;

/** Whatever the file holds, a browser saves it and never runs it. */
export function download(name: string, mediaType: string, bytes?: Uint8Array | string): Reply {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  const headers = {
    "content-type": mediaType,
    "content-disposition": `attachment; filename="${name.replace(/[^\w.-]/g, "_")}"; filename*=UTF-8''${encoded}`,
    "content-security-policy": "default-src 'none'; sandbox",
  };
  return { headers, bytes };
}

function tooLarge(limit: number): AgentfoldError {
  return new AgentfoldError("too-large", `The file is larger than ${formatBytes(limit)} (limits.uploadBytes).`);
}

async function* upTo(chunks: FileSource["chunks"], most: number, limit = most): AsyncGenerator<Uint8Array> {
  let size = 0;
  for await (const chunk of chunks) {
    if ((size += chunk.length) > most) throw tooLarge(limit);
    yield chunk;
  }
}

/** Throws `too-large`, here or from its chunks, as soon as the file is known to exceed the limit. */
async function sourceOf(
  request: HttpRequest,
  body: AsyncIterable<Uint8Array>,
  limit: number,
  name?: string,
): Promise<FileSource> {
  const mediaType = request.header("content-type") ?? UNKNOWN_TYPE;
  const isForm = /^multipart\/form-data/i.test(mediaType);
  const size = Number(request.header("content-length")) || undefined;
  if (size && size > limit + (isForm ? FORM_BYTES : 0)) throw tooLarge(limit);
  if (!isForm) return { ...describeFile({ name: name ?? "file", mediaType }), size, chunks: upTo(body, limit) };
  const file = await (await import("./upload-form.ts")).fileInForm(body, mediaType);
  return { ...describeFile({ ...file, name: name ?? file.name }), chunks: upTo(file.chunks, limit) };
}

function piecesOf(parts: AsyncGenerator<Uint8Array>, size: number): Pieces {
  let sent = 0;
  return {
    isPrompt: true,
    isFinished: () => sent >= size,
    close: () => {},
    async next() {
      // A socket that takes all that it is given never makes its writer wait.
      await nextTurn();
      const { value } = await parts.next();
      sent += value?.length ?? 0;
      return value;
    },
  };
}

export const FILE_DOWNLOAD = {
  method: "GET" as const,
  path: "/api/files/:id",
  summary: "Download an upload, or a file that a tool attached.",
  replies: { 200: [UNKNOWN_TYPE] },
  async handle({ engine: { host }, caller, id, room }: RouteInput<unknown, unknown>): Promise<Reply> {
    const { files } = host.store;
    const info = await files.info(id, reachOf(caller));
    if (!info) throw notFound("file");
    await room.forReply(info.size > PART_BYTES ? await files.partSize(id) : info.size);
    const { headers } = download(info.name, info.mediaType);
    return { headers: { ...headers, "content-length": `${info.size}` }, stream: piecesOf(files.read(id), info.size) };
  },
};

export const FILE_ROUTES: Route[] = [
  route({
    method: "POST",
    path: "/api/files",
    summary:
      "Upload one file, as a form or as the body itself with ?name=. One that no run uses is deleted after a day.",
    query: z.strictObject({ name: z.optional(z.string()) }),
    takesUpload: true,
    replies: { 201: ["FileInfo"] },
    async handle({ engine: { host }, caller, request, query, room }) {
      const { uploadBytes } = host.limits;
      await room.forBody(Math.min(Number(request.header("content-length")) || Infinity, 2 * PART_BYTES));
      const body = upTo(request.chunks(), uploadBytes + FORM_BYTES, uploadBytes);
      try {
        const source = await sourceOf(request, body, uploadBytes, query.name);
        return { status: 201, json: await host.store.files.upload(source, caller, host.limits) };
      } finally {
        await body.return(undefined);
      }
    },
  }),
  route(FILE_DOWNLOAD),
];
