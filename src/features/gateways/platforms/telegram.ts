import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Platform } from "../../../core/api/platform.ts";
import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor, readingOf } from "./adapter.ts";
import { privateMember, replaceMembers } from "./private-members.ts";

const SECRET_HEADER = "x-telegram-bot-api-secret-token";
const POLL = { timeout: 30, allowed_updates: ["message", "callback_query"] };
const IDLE_MS = 200;

type Options = { token: string; secret?: string; mode?: string; apiUrl?: string };
type Call = (method: string, payload?: object, request?: { signal: AbortSignal }) => Promise<unknown>;

export const createPlatform: BuiltInPlatform<Options> = async (options, { load, log, secret }) => {
  const { token, mode = "webhook", apiUrl } = options;
  if (mode !== "webhook" && mode !== "polling") throw new Error('mode must be "webhook" or "polling".');
  const secretToken = mode === "polling" ? randomUUID() : options.secret || secret("TELEGRAM_WEBHOOK_SECRET");
  const { createTelegramAdapter } = await load<typeof import("@chat-adapter/telegram")>("@chat-adapter/telegram");
  const settings = { botToken: token, secretToken, apiUrl, mentionOnReply: true, logger: loggerFor(log) };
  const adapter = createTelegramAdapter({ ...settings, mode: "webhook" });
  const call = privateMember<Call>(adapter, "telegramFetch");
  replaceMembers(adapter, {
    // Rich messages embed images, and a preview fetches its link.
    richMessagesAvailable: false,
    telegramFetch: ((method, payload, request) =>
      call(
        method,
        payload && "text" in payload ? { ...payload, link_preview_options: { is_disabled: true } } : payload,
        request,
      )) as Call,
    // It would type at strangers, and keep every message in memory.
    startTypingForPrivateMessage() {},
    cacheMessage() {},
  });
  const platform = fromAdapter({
    ...{ adapter, log, maxLength: 4096, maxButtons: 4, pauseMs: 1000 },
    ...{ sendsFiles: true, streams: true, needsIdentity: true },
    read(message, isPrivate) {
      const { sender_chat, edit_date } = message.raw as Record<string, unknown>;
      // Whoever writes in a chat's name has no id of their own.
      if (sender_chat || edit_date || !(isPrivate || message.isMention)) return undefined;
      return { ...readingOf(message), text: message.text.replace(new RegExp(`@${adapter.userName}\\b`, "gi"), "") };
    },
  });

  /** The adapter would hold back the photos of an album after it has acknowledged them, so each goes by itself. */
  function receive(headers: RequestInit["headers"], body: string): ReturnType<typeof platform.receive> {
    const alone = body.replace(/([{,]\s*)"media_group_id"/g, '$1"album"');
    return platform.receive(new Request("http://localhost", { method: "POST", headers, body: alone }));
  }
  const listen: Platform["listen"] = async (accept, signal) => {
    // Asking from the next offset is what acknowledges an update.
    for (let offset: number | undefined; !signal.aborted; ) {
      const updates = (await call("getUpdates", { ...POLL, offset }, { signal })) as { update_id: number }[];
      for (const update of updates) {
        await accept((await receive({ [SECRET_HEADER]: secretToken }, JSON.stringify(update))).messages);
        offset = update.update_id + 1;
      }
      if (!updates.length) await sleep(IDLE_MS);
    }
  };
  return {
    ...platform,
    receive: mode === "webhook" ? async (request) => receive(request.headers, await request.text()) : undefined,
    listen: mode === "polling" ? listen : undefined,
    edit: async (...edit) =>
      platform
        .edit?.(...edit)
        .catch((error) => (/not modified/.test(error.message) ? undefined : Promise.reject(error))),
  };
};
