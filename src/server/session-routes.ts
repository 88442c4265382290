import * as z from "zod/mini";
import type { SessionStream } from "../core/api/session-stream.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { EXPORTS } from "../engine/export.ts";
import type { SessionRecord } from "../engine/store/store.ts";
import { download } from "./file-routes.ts";
import { withTexts } from "./long-reply.ts";
import { PAGE, type Route, type RouteInput, route } from "./route.ts";

const OWNER = { owner: z.optional(z.string()) };
export const OfOwner = z.strictObject(OWNER);
export const SessionPart = z.strictObject({
  ...OWNER,
  after: z.optional(z.string().check(z.regex(/^\d{1,15}$/, "must be a run's lastEventId"))),
});

export const SESSION_READING = {
  method: "GET" as const,
  path: "/api/sessions/:id",
  summary:
    "A session with its messages and runs. after, the lastEventId of a run, leaves out that turn and earlier ones.",
  replies: { 200: ["Session"] },
};

const find = ({ engine, caller, id, query }: RouteInput<unknown, { owner?: string }>): Promise<SessionRecord> =>
  engine.sessions.find(caller, id, query.owner);

/** About what one large turn takes. No more than a turn is in memory at a time. */
const ROOM_FOR_A_TURN = 16 * 1024 * 1024;

export async function makeRoomFor(
  { engine, room }: RouteInput<unknown, unknown>,
  session: SessionRecord,
  after: number,
): Promise<void> {
  const { log } = engine.host.store;
  const bytes = (await log.bytes(session.key, { after })) + (await log.bytesQueued(session.key));
  await room.forReply(Math.min(bytes, ROOM_FOR_A_TURN));
}

export async function readSession(
  input: RouteInput<unknown, unknown>,
  session: SessionRecord,
  after = 0,
): Promise<SessionStream> {
  await makeRoomFor(input, session, after);
  return input.view.session(await input.engine.sessions.read(session, after));
}

export const SESSION_ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/api/sessions",
    summary: "The sessions that you can see, most recently used first. q searches messages and titles.",
    query: z.strictObject({
      ...PAGE,
      q: z.optional(z.string().check(z.maxLength(1000))),
      mine: z.optional(z.enum(["true", "false"])),
      pinned: z.optional(z.literal("true")),
    }),
    replies: { 200: ["SessionPage"] },
    handle: async ({ engine, caller, query: { q, mine, pinned, ...page } }) => ({
      json: await engine.sessions.list(caller, { ...page, search: q, mine: mine === "true", pinned: !!pinned }),
    }),
  }),
  route({
    ...SESSION_READING,
    query: SessionPart,
    handle: async (input) => ({
      json: await readSession(input, await find(input), Number(input.query.after ?? 0)),
    }),
  }),
  route({
    method: "PATCH",
    path: "/api/sessions/:id",
    summary: "Rename a session, or pin it.",
    query: OfOwner,
    body: z.strictObject({ title: z.optional(z.string()), pinned: z.optional(z.boolean()) }),
    replies: { 200: ["SessionInfo"] },
    async handle(input) {
      const {
        engine,
        body: { title, pinned },
      } = input;
      if (title === undefined && pinned === undefined) throw invalidRequest('Give "title", "pinned" or both.');
      const renamed = title === undefined ? undefined : await engine.sessions.rename(await find(input), title);
      return { json: pinned === undefined ? renamed : await engine.sessions.pin(await find(input), pinned) };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/sessions/:id",
    summary: "Delete a session with its runs, files and workspace.",
    query: OfOwner,
    replies: { 204: [] },
    async handle(input) {
      await input.engine.deletions.delete([(await find(input)).key]);
      return { status: 204 };
    },
  }),
  route({
    method: "POST",
    path: "/api/sessions/:id/fork",
    summary: "Copy a session, up to and including the turn runId, to a new session of yours.",
    query: OfOwner,
    body: z.strictObject({ runId: z.optional(z.string()), sessionId: z.optional(z.string()) }),
    replies: { 201: ["SessionInfo"] },
    handle: async (input) => ({
      status: 201,
      json: await input.engine.sessions.fork(input.caller, await find(input), input.body),
    }),
  }),
  route({
    method: "GET",
    path: "/api/sessions/:id/export",
    summary: "Download a session as JSON or Markdown.",
    query: z.strictObject({ ...OWNER, format: z.optional(z.enum(["json", "markdown"])) }),
    replies: { 200: ["Session", "text/markdown"] },
    async handle(input) {
      const session = await readSession(input, await find(input));
      const { extension, mediaType, write } = EXPORTS[input.query.format ?? "json"];
      return withTexts(download(`${session.id}.${extension}`, mediaType), write(session));
    },
  }),
];
