// JSON in both directions, signed as Standard Webhooks describes.
import { createHmac, timingSafeEqual } from "node:crypto";
import * as z from "zod/mini";
import { AgentfoldError } from "../../../core/errors/error.ts";
import { checkId, invalidRequest } from "../../../core/errors/refusals.ts";
import { readJsonBytes } from "../../../core/json/json-bytes.ts";
import { signInCodeIn } from "../../../core/text/sign-in-code.ts";
import { validate } from "../../../server/route.ts";
import type { BuiltInPlatform } from "../gateway.ts";
import { isDecision } from "../waits.ts";
import { failureOf, isFresh, STALE_SECONDS } from "./http.ts";

const SHORTEST_KEY = 16;
const TIMEOUT_MS = 30_000;

/** The mark keeps user 42's approvals and sign-in links out of room 42. */
const privateThreadOf = (sender: string): string => `@${sender}`;

const FROM = {
  sender: z.string(),
  name: z.optional(z.string().check(z.maxLength(200))),
  thread: z.optional(z.string()),
};
const Call = z.strictObject({ ...FROM, arguments: z.optional(z.record(z.string(), z.unknown())) });
const Message = z.strictObject({
  ...FROM,
  text: z.string(),
  files: z.optional(z.array(z.strictObject({ name: z.string(), mediaType: z.string(), data: z.base64() }))),
});

export const createPlatform: BuiltInPlatform<{ secret: string; replyUrl?: string }> = (
  { secret, replyUrl },
  { callsTool },
) => {
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice(6), "base64") : Buffer.from(secret);
  if (key.length < SHORTEST_KEY) throw new Error(`its secret must have at least ${SHORTEST_KEY} bytes.`);
  if (replyUrl && !/^https?:\/\//.test(replyUrl)) throw new Error("replyUrl must start with https:// or http://.");
  const sign = (id: string, timestamp: string, body: Uint8Array | string): string =>
    `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;

  return {
    sendsFiles: true,
    privateThread: async (senderId) => privateThreadOf(senderId),
    async receive(request) {
      const [id = "", timestamp = "", signatures = ""] = ["id", "timestamp", "signature"].map(
        (name) => request.headers.get(`webhook-${name}`) ?? "",
      );
      const bytes = Buffer.from(await request.arrayBuffer());
      const expected = Buffer.from(sign(id, timestamp, bytes));
      const matches = (given: Buffer): boolean => given.length === expected.length && timingSafeEqual(given, expected);
      if (!id || !signatures.split(" ").some((signature) => matches(Buffer.from(signature))))
        throw new AgentfoldError(
          "unauthorized",
          "webhook-signature does not match webhook-id, webhook-timestamp and the body.",
        );
      if (!isFresh(timestamp))
        throw new AgentfoldError("unauthorized", `webhook-timestamp must be within ${STALE_SECONDS} seconds of now.`);
      const { value: json } = await readJsonBytes(bytes, Infinity, true);
      if (json === undefined) throw invalidRequest("The body is not JSON.");
      // Where a tool is called, the only words that count are decisions on its approvals.
      const { text: said } = Object(json);
      const isCall = callsTool && !(typeof said === "string" && (isDecision(said) || signInCodeIn(said)));
      if (isCall && said !== undefined)
        throw invalidRequest('This gateway calls a tool, so "text" can only be a decision, such as "approve 3fa9c1".');
      const body: z.infer<typeof Call> & Partial<z.infer<typeof Message>> = isCall
        ? validate(Call, json)
        : validate(Message, json);
      const { sender, name, thread = privateThreadOf(sender), text = "", files = [] } = body;
      const isPrivate = thread === privateThreadOf(sender);
      checkId("sender", sender);
      if (!isPrivate) checkId("thread", thread);
      if (!isPrivate && thread.startsWith("@"))
        throw invalidRequest('A thread that starts with "@" is the private one of the sender whom it names.');
      if (!isCall && !text.trim() && !files.length)
        throw invalidRequest("The message is empty. Give some text or a file.");
      const uploads = files.map((file) => ({ ...file, data: Buffer.from(file.data, "base64") }));
      const call = isCall && { arguments: body.arguments ?? {} };
      return { messages: [{ id, thread, sender: { id: sender, name }, text, files: uploads, isPrivate, ...call }] };
    },
    async send({ id, thread, text, data, file }) {
      if (!replyUrl) return;
      const files = file && [
        { name: file.name, mediaType: file.mediaType, data: Buffer.from(file.data).toString("base64") },
      ];
      const body = JSON.stringify({ thread, text, data, files });
      const timestamp = `${Math.floor(Date.now() / 1000)}`;
      const response = await fetch(replyUrl, {
        method: "POST",
        body,
        redirect: "error",
        signal: AbortSignal.timeout(TIMEOUT_MS),
        headers: {
          "content-type": "application/json",
          "webhook-id": id,
          "webhook-timestamp": timestamp,
          "webhook-signature": sign(id, timestamp, body),
        },
      });
      await response.body?.cancel();
      if (response.ok) return;
      const failure = failureOf(response.status, response.headers.get("retry-after"));
      throw Object.assign(new Error(`replyUrl answered ${response.status}.`), failure);
    },
  };
};
