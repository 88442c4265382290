import * as z from "zod/mini";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { Reply } from "../../server/exchange.ts";
import { FILE_DOWNLOAD } from "../../server/file-routes.ts";
import { NO_FIELDS, PAGE, type Route, type RouteInput, route, type Schemas } from "../../server/route.ts";
import { makeRoomFor, OfOwner, readSession, SESSION_READING, SessionPart } from "../../server/session-routes.ts";
import { handoverOf, leave, type Parts } from "./ending.ts";
import type { Named, Staff } from "./staff.ts";
import { stateOf } from "./turns.ts";

type Asking = RouteInput<unknown, { owner?: string; after?: string }>;

const named = ({ id, query }: Asking): Named => ({ sessionId: id, owner: query.owner });

const isNotFound = (error: unknown): boolean => isAgentfoldError(error) && error.code === "not-found";

async function schemas(): Promise<Schemas> {
  const { HandoverState, Message, REPLY_SCHEMAS } = await import("../../server/reply-schemas.ts");
  const [text, maybeText, maybeFlag] = [z.string(), z.optional(z.string()), z.optional(z.boolean())];
  const Handover = z.extend(HandoverState, {
    ...{ sessionId: text, owner: text, title: text, summary: text, handedAt: text },
    ...{ waitingSince: maybeText, expiresAt: maybeText, isMine: maybeFlag, gateway: maybeText, isShared: maybeFlag },
    user: z.object({ id: text, name: maybeText, tenant: maybeText }),
  });
  return {
    HandoverPage: z.object({ handovers: z.array(Handover), next: maybeText }),
    HandedSession: z.extend(REPLY_SCHEMAS.Session as z.ZodMiniObject, {
      handover: Handover,
      messages: z.array(z.extend(Message, { isQuoted: maybeFlag, isQueued: maybeFlag })),
    }),
    ReplyReceipt: z.object({ runId: text, isQueued: maybeFlag }),
  };
}

export function handoverRoutes(parts: () => Parts, staffOf: (caller: Caller) => Staff): Route[] {
  async function readAsStaff(input: Asking): Promise<Reply> {
    const [staff, after] = [staffOf(input.caller), Number(input.query.after ?? 0)];
    const found = await staff.find(named(input));
    await makeRoomFor(input, found.session, after);
    return { json: staff.read(found, after) };
  }
  return [
    route({
      method: "GET",
      path: "/api/handovers",
      summary: "The sessions that are handed over to you, oldest first.",
      query: z.strictObject(PAGE),
      replies: { 200: ["HandoverPage"] },
      schemas,
      handle: async ({ caller, query }) => ({ json: await staffOf(caller).list(query) }),
    }),
    route({
      method: "GET",
      path: "/api/sessions/:id/messages",
      summary: "For staff: what was said in a session that is handed over, with nothing of its calls.",
      query: SessionPart,
      replies: { 200: ["HandedSession"] },
      schemas,
      handle: readAsStaff,
    }),
    route({
      method: "POST",
      path: "/api/sessions/:id/messages",
      summary: "For staff: reply to the user. The first reply takes the session, and a colleague's then gets 409.",
      query: OfOwner,
      body: z.strictObject({ text: z.string() }),
      headers: { "Idempotency-Key": "A key that you have used before answers with that reply, and sends none." },
      replies: { 200: ["ReplyReceipt"] },
      schemas,
      handle: async (input) => ({
        json: await staffOf(input.caller).reply(named(input), input.body.text, input.request.header("idempotency-key")),
      }),
    }),
    route({
      method: "POST",
      path: "/api/sessions/:id/release",
      summary: "For staff: hand the session back to the agent.",
      query: OfOwner,
      body: NO_FIELDS,
      replies: { 200: ["application/json"] },
      async handle(input) {
        await staffOf(input.caller).release(named(input));
        return { json: { status: "released" } };
      },
    }),
    route({
      method: "DELETE",
      path: "/api/sessions/:id/handover",
      summary: "For the session's own user: end its handover, if it has one.",
      query: OfOwner,
      replies: { 200: ["application/json"] },
      async handle({ engine, caller, id, query }) {
        const session = await engine.sessions.find(caller, id, query.owner);
        if (session.owner !== caller.owner) throw notFound("session");
        await leave(parts(), session.key);
        return { json: { status: "left" } };
      },
    }),
    route({
      ...SESSION_READING,
      query: SessionPart,
      isReplacement: true,
      async handle(input) {
        const { engine, caller, id, query } = input;
        const session = await engine.sessions.find(caller, id, query.owner).catch((error: unknown) => {
          if (!isNotFound(error)) throw error;
        });
        if (!session) return readAsStaff(input);
        // Before the turns, so that whoever finds no handover finds the turn that ended it.
        const found = await handoverOf(parts(), session.key);
        const read = await readSession(input, session, Number(query.after ?? 0));
        return { json: { handover: found && stateOf(found), ...read } };
      },
    }),
    route({
      ...FILE_DOWNLOAD,
      isReplacement: true,
      handle: (input) =>
        FILE_DOWNLOAD.handle(input).catch(async (error: unknown) => {
          const sender = isNotFound(error) && (await staffOf(input.caller).senderOf(input.id));
          if (!sender) throw error;
          return FILE_DOWNLOAD.handle({ ...input, caller: sender });
        }),
    }),
  ];
}
