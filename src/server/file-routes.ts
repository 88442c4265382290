import * as z from "zod/mini";
import type { FileContent } from "../core/api/run.ts";
import { invalidRequest, notFound } from "../core/errors/refusals.ts";
import { letOthersIn } from "../core/system/pacer.ts";
import { reachOf } from "../runtime/access/rules.ts";
import { infoOf, toStoredFile } from "../runtime/store/files.ts";
import type { Reply } from "./exchange.ts";
import { type Route, route } from "./route.ts";

const UNKNOWN_TYPE = "application/octet-stream";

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

async function fromForm(data: Uint8Array, contentType: string): Promise<FileContent> {
  // Each of these steps copies the whole file.
  const encoded = new Response(data, { headers: { "content-type": contentType } });
  await letOthersIn();
  const form = await encoded.formData().catch(() => undefined);
  await letOthersIn();
  const [file, ...others] = [...(form?.values() ?? [])].filter((value) => typeof value !== "string");
  if (!file || others.length) throw invalidRequest("The form must hold exactly one file.");
  return { name: file.name, mediaType: file.type || UNKNOWN_TYPE, data: new Uint8Array(await file.arrayBuffer()) };
}

export const FILE_ROUTES: Route[] = [
  route({
    method: "POST",
    path: "/api/files",
    summary:
      "Upload one file, as a form or as the body itself with ?name=. One that no run uses is deleted after a day.",
    query: z.strictObject({ name: z.optional(z.string()) }),
    takesUpload: true,
    replies: { 201: ["FileInfo"] },
    async handle({ engine: { host }, caller, request, query }) {
      const data = await request.body(host.limits.requestBytes);
      await letOthersIn();
      const mediaType = request.header("content-type") ?? UNKNOWN_TYPE;
      const content = /^multipart\/form-data/i.test(mediaType)
        ? await fromForm(data, mediaType)
        : { name: "file", mediaType, data };
      const file = toStoredFile({ ...content, name: query.name ?? content.name });
      await letOthersIn();
      await host.store.files.upload(file, caller, host.limits);
      return { status: 201, json: infoOf(file) };
    },
  }),
  route({
    method: "GET",
    path: "/api/files/:id",
    summary: "Download an upload, or a file that a tool attached.",
    replies: { 200: [UNKNOWN_TYPE] },
    async handle({ engine: { host }, caller, id, room }) {
      const info = await host.store.files.info(id, reachOf(caller));
      await room.forReply(info?.size ?? 0);
      const data = info && (await host.store.files.data(id));
      if (!data) throw notFound("file");
      return download(info.name, info.mediaType, data);
    },
  }),
];
