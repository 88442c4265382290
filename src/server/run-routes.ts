import * as z from "zod/mini";
import { hasEnded, type RunEvent, type ToolRun } from "../core/api/run.ts";
import { invalidRequest } from "../core/errors/refusals.ts";
import { PIECE_LENGTH } from "../core/json/json-pieces.ts";
import { nextTurn } from "../core/system/pacer.ts";
import { approvalDetails, decide, pendingApprovals } from "../engine/approvals.ts";
import { decideMany } from "../engine/decide-many.ts";
import type { RunRecord } from "../runtime/store/store.ts";
import type { Reply } from "./exchange.ts";
import { PAGE, type Route, type RouteInput, route } from "./route.ts";

export const MOST_FILES = 100;

const JsonObject = z.record(z.string(), z.unknown());

export const FileReference = z.union(
  [
    z.string(),
    // What an upload answered can be passed on as it is.
    z.strictObject({
      id: z.string(),
      name: z.optional(z.string()),
      mediaType: z.optional(z.string()),
      size: z.optional(z.number()),
    }),
    z.strictObject({ name: z.string(), mediaType: z.string(), data: z.string() }),
  ],
  "must be a file's id, or { name, mediaType, data } with data in base64",
);

const NewRun = z.strictObject({
  input: z.optional(z.string()),
  tool: z.optional(z.string()),
  arguments: z.optional(JsonObject),
  sessionId: z.optional(z.string()),
  agent: z.optional(z.string()),
  profile: z.optional(z.string()),
  commands: z.optional(z.boolean()),
  files: z.optional(z.array(FileReference).check(z.maxLength(MOST_FILES))),
  outputSchema: z.optional(JsonObject),
  startAt: z.optional(
    z.iso.datetime({ offset: true, error: 'must be a time with a zone, such as "2030-01-31T09:00:00Z"' }),
  ),
  stream: z.optional(z.boolean()),
  background: z.optional(z.boolean()),
});

const BASE64 = /^[\w+/-]*={0,2}$/;

export function fromBase64(text: string): Uint8Array {
  // Node's decoder skips what it does not know, which would store a damaged file.
  const isPlain = BASE64.test(text);
  const digits = isPlain ? text : text.replace(/\s/g, "");
  const padding = digits.endsWith("==") ? 2 : Number(digits.endsWith("="));
  if (!(isPlain || BASE64.test(digits)) || (digits.length - padding) % 4 === 1)
    throw invalidRequest("A file's data must be base64.");
  return Buffer.from(digits, "base64");
}

function inputOf(text?: string, tool?: string, args?: ToolRun["arguments"]): string | ToolRun {
  if (text !== undefined && tool === undefined && !args) return text;
  if (text === undefined && tool !== undefined) return { tool, arguments: args };
  throw invalidRequest('Give either "input" as a string, or "tool" with its "arguments".');
}

function eventReply({ engine, view }: RouteInput<unknown, unknown>, run: RunRecord, lastEventId?: string): Reply {
  const stream = engine.runs.events(run, lastEventId);
  const isPrompt = run.status !== "queued" && !lastEventId;
  let unsent: RunEvent[] = [];
  const next = async (): Promise<string | undefined> => {
    if (unsent.length) await nextTurn();
    else {
      const events = await stream.next();
      if (!events) return undefined;
      unsent = view.events(events);
    }
    let [text, count] = ["", 0];
    for (const event of unsent) {
      if (text.length > PIECE_LENGTH) break;
      text += `id: ${event.id}\ndata: ${JSON.stringify(event)}\n\n`;
      count++;
    }
    unsent = unsent.slice(count);
    return text;
  };
  const isFinished = (): boolean => !unsent.length && stream.isFinished();
  return { headers: { "x-run-id": run.id }, events: { ...stream, next, isFinished, isPrompt } };
}

function submit({ engine, caller, request, body }: RouteInput<z.infer<typeof NewRun>, unknown>): Promise<RunRecord> {
  const { stream, background, files, input: text, tool, arguments: args, ...submission } = body;
  if (stream && background) throw invalidRequest('Ask for "stream" or for "background", not for both.');
  if (stream) engine.runs.checkRoomForStream(caller);
  return engine.runs.submit(caller, {
    ...submission,
    input: inputOf(text, tool, args),
    files: files?.map((file) =>
      typeof file === "string" || "id" in file ? file : { ...file, data: fromBase64(file.data) },
    ),
    idempotencyKey: request.header("idempotency-key"),
    isBackground: background,
  });
}

export const RUN_ROUTES: Route[] = [
  route({
    method: "POST",
    path: "/api/runs",
    summary: "Start a run. Answers once it ends or waits; with 202 if it is in the background or cannot start yet.",
    body: NewRun,
    headers: { "Idempotency-Key": "A key that you have used before answers with that run, and starts none." },
    replies: { 200: ["RunResult", "RunEvent"], 202: ["RunResult"] },
    async handle(input) {
      const { engine, view, request } = input;
      const { stream, background } = input.body;
      const run = await submit(input);
      if (stream) return eventReply(input, run);
      return async () => {
        const result = await (background ? engine.runs.result(run) : engine.runs.answer(run, request.onLeave));
        return { status: background || result.status === "queued" ? 202 : 200, json: view.result(result) };
      };
    },
  }),
  route({
    method: "GET",
    path: "/api/runs/:id",
    summary: "The run as it is now.",
    replies: { 200: ["RunResult"] },
    async handle({ engine: { host, runs }, caller, view, id, room }) {
      const run = await runs.find(caller, id);
      await room.forReply(await host.store.log.bytesOfRun(id));
      return { json: view.result(await runs.result(run)) };
    },
  }),
  route({
    method: "GET",
    path: "/api/runs/:id/events",
    summary: "The run's events, up to run.waiting or run.finished.",
    headers: { "Last-Event-ID": "Resumes after this event." },
    replies: { 200: ["RunEvent"], 204: [] },
    async handle(input) {
      const { engine, caller, id, request } = input;
      const run = await engine.runs.find(caller, id);
      const lastEventId = request.header("last-event-id");
      // One that is under way may be followed for long, and counts among the runs.
      if (hasEnded(run.status)) await input.room.forReply(await engine.host.store.log.bytesOfRun(id));
      // 204 is what stops an EventSource from rejoining for ever.
      if (!(await engine.runs.hasEventsAfter(run, lastEventId))) return { status: 204 };
      engine.runs.checkRoomForStream(caller);
      return eventReply(input, run, lastEventId);
    },
  }),
  route({
    method: "POST",
    path: "/api/runs/:id/cancel",
    summary: "Cancel the run, without waiting for its tools. An admin's force also keeps workflows from tidying up.",
    body: z.strictObject({ force: z.optional(z.boolean()) }),
    replies: { 200: ["RunResult"] },
    handle: async ({ engine: { runs }, caller, view, id, body: { force } }) => ({
      json: view.result(await runs.cancel(await runs.find(caller, id), { forcedBy: force ? caller : undefined })),
    }),
  }),
  route({
    method: "POST",
    path: "/api/runs/:id/retry",
    summary:
      "Carry a failed run on from its last stored step. Answers once it ends or waits; with 202 in the background.",
    body: z.strictObject({ background: z.optional(z.boolean()), force: z.optional(z.boolean()) }),
    replies: { 200: ["RunResult"], 202: ["RunResult"] },
    async handle({ engine: { runs }, caller, view, request, id, body: { background, force } }) {
      const run = await runs.retry(caller, await runs.find(caller, id), { inBackground: background, force });
      const result = await (background ? runs.result(run) : runs.answer(run, request.onLeave));
      return { status: background ? 202 : 200, json: view.result(result) };
    },
  }),
  route({
    method: "POST",
    path: "/api/runs/:id/steer",
    summary: "Add a message that the running turn reads at its next step.",
    body: z.strictObject({ input: z.string() }),
    headers: { "Idempotency-Key": "A key that has steered this run before adds nothing, also once the run has ended." },
    replies: { 200: ["RunResult"] },
    async handle({ engine: { runs }, caller, view, request, id, body }) {
      const run = await runs.find(caller, id);
      await runs.steer(run, body.input, request.header("idempotency-key"));
      return { json: view.result(await runs.result(run)) };
    },
  }),
  route({
    method: "GET",
    path: "/api/approvals",
    summary: "The pending approvals that you may decide, oldest first.",
    query: z.strictObject(PAGE),
    replies: { 200: ["ApprovalPage"] },
    handle: async ({ engine, caller, query }) => ({
      json: await pendingApprovals(engine.host.store.approvals, caller, query),
    }),
  }),
  route({
    method: "POST",
    path: "/api/approvals",
    summary: "Decide many calls of one tool. Each is recorded alone, and the reply names those that were not decided.",
    body: z.strictObject({
      ids: z.array(z.string()),
      decision: z.enum(["approve", "reject"]),
      reason: z.optional(z.string()),
    }),
    replies: { 200: ["DecidedMany"] },
    handle: async ({ engine, caller, body: { ids, ...decision } }) => ({
      json: await decideMany(engine, caller, ids, decision),
    }),
  }),
  route({
    method: "GET",
    path: "/api/approvals/:id",
    summary:
      "A pending approval that you may decide, with the requester's words and its tool's description and schema.",
    replies: { 200: ["ApprovalDetails"] },
    handle: async ({ engine, caller, id }) => ({ json: await approvalDetails(engine.host, caller, id) }),
  }),
  route({
    method: "POST",
    path: "/api/approvals/:id",
    summary: "Decide an approval. Answers once the decision is stored; the run goes on by itself.",
    body: z.strictObject({
      decision: z.enum(["approve", "reject"]),
      arguments: z.optional(JsonObject),
      answer: z.optional(z.unknown()),
      reason: z.optional(z.string()),
    }),
    replies: { 200: ["Decided"] },
    async handle({ engine, caller, id, body }) {
      const run = await decide(engine.host, engine.runs, caller, id, body);
      return { json: { id, decision: body.decision, runId: run.id } };
    },
  }),
];
