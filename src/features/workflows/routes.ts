import * as z from "zod/mini";
import { hasEnded } from "../../core/api/run.ts";
import { checkId, invalidRequest, notFound } from "../../core/errors/refusals.ts";
import { readJsonBytes } from "../../core/json/json-bytes.ts";
import type { HttpRequest } from "../../server/exchange.ts";
import { publicRoute, type Route, route } from "../../server/route.ts";
import { CALLBACK_PATH } from "./callback-token.ts";
import { SignalStore } from "./signal-store.ts";
import { deliver, type KnownTypes, sendSignal } from "./signals.ts";

const LARGEST_CALLBACK = 1024 * 1024;
const IDEMPOTENCY = { "Idempotency-Key": "A request that repeats it sends no second signal." };

const schemas = (): Record<string, z.ZodMiniType> => ({
  SignalReceipt: z.object({ status: z.enum(["delivered", "kept", "late"]), runId: z.optional(z.string()) }),
});

/** A field that is there several times gives a list. */
function fieldsOf(form: FormData): Record<string, unknown> {
  const fields = new Map<string, string[]>();
  for (const [name, value] of form) {
    if (typeof value !== "string") throw invalidRequest(`"${name}" is a file, and a signal can hold none.`);
    if (!fields.get(name)?.push(value)) fields.set(name, [value]);
  }
  return Object.fromEntries([...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

async function readValue(request: HttpRequest, nesting: number): Promise<unknown> {
  const bytes = await request.body(LARGEST_CALLBACK);
  const type = request.header("content-type") ?? "";
  const { value = null, problem } = await readJsonBytes(bytes, nesting);
  // curl and others call JSON a form unless they are told otherwise.
  if (!problem) return value;
  if (!/^(application\/x-www-form-urlencoded|multipart\/form-data)/i.test(type))
    throw invalidRequest(`The body ${problem}. Send JSON or a form.`);
  const form = await new Response(bytes as Uint8Array<ArrayBuffer>, { headers: { "content-type": type } })
    .formData()
    .catch(() => {
      throw invalidRequest("The form cannot be read.");
    });
  return fieldsOf(form);
}

export const signalRoutes = (types: KnownTypes): Route[] => [
  route({
    method: "POST",
    path: "/api/signals",
    summary: "Send a signal to the workflow that waits for its key, or will. Only an admin may.",
    headers: IDEMPOTENCY,
    body: z.strictObject({
      key: z.string(),
      value: z.optional(z.unknown()),
      tenant: z.optional(z.nullable(z.string())),
      runId: z.optional(z.string()),
    }),
    replies: { 202: ["SignalReceipt"] },
    schemas,
    handle: async ({ engine, caller, body, request }) => ({
      status: 202,
      json: await sendSignal(engine, types, caller, { ...body, idempotencyKey: request.header("idempotency-key") }),
    }),
  }),
  publicRoute({
    method: "POST",
    path: `${CALLBACK_PATH}/:id`,
    summary: "An address that a workflow has given out. The body, which is JSON or a form, is a signal for its run.",
    isSigned: true,
    headers: IDEMPOTENCY,
    replies: { 200: ["SignalReceipt"] },
    schemas,
    async handle({ engine, id, request }) {
      const { store, limits } = engine.host;
      const callback = await new SignalStore(store).callback(id);
      const run = callback && (await store.runs.record(callback.run));
      if (!run || hasEnded(run.status)) throw notFound("callback address");
      const idempotencyKey = request.header("idempotency-key");
      checkId("The idempotency key", idempotencyKey);
      const { status } = await deliver(engine, types, {
        key: callback.key,
        value: await readValue(request, limits.nesting),
        tenant: run.caller.user.tenant,
        runId: run.id,
        sentAs: idempotencyKey && JSON.stringify([run.id, callback.key, idempotencyKey]),
      });
      // Some senders take any other status for a failure, and post again.
      return { status: 200, json: { status } };
    },
  }),
];
