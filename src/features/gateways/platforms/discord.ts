import { once } from "node:events";
import type { APIMessage } from "discord.js";
import type { InboundMessage } from "../../../core/api/platform.ts";
import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor } from "./adapter.ts";
import { failureOf, isFresh } from "./http.ts";
import { privateMember, replaceMembers } from "./private-members.ts";

const [SUPPRESS_EMBEDS, EPHEMERAL] = [4, 64];
const [CHANNEL_MESSAGE, DEFERRED_CHANNEL_MESSAGE] = [4, 5];
/** A plain message, and a reply. */
const WRITTEN = [0, 19];

type Options = { token: string; publicKey: string; applicationId: string; apiUrl?: string };
type Call = (path: string, method: string, body?: object) => Promise<Response>;

function readMessage(data: APIMessage & { guild_id?: string }, self: string | undefined): InboundMessage[] {
  const { id, type, author, channel_id, guild_id, content, mentions, attachments, webhook_id } = data;
  if (!WRITTEN.includes(type) || (guild_id && !mentions.some((user) => user.id === self))) return [];
  const sender = {
    id: author.id,
    name: author.global_name ?? author.username,
    isBot: author.bot || author.system || !!webhook_id,
  };
  const files = attachments.map(({ filename, content_type = "application/octet-stream", size, url }) => ({
    name: filename,
    mediaType: content_type,
    size,
    source: { url },
  }));
  const text = content.replace(new RegExp(`<@!?${self}>`, "g"), "");
  return [{ id, thread: channel_id, sender, text, files, isPrivate: !guild_id }];
}

export const createPlatform: BuiltInPlatform<Options> = async ({ token, apiUrl, ...application }, { load, log }) => {
  const { createDiscordAdapter } = await load<typeof import("@chat-adapter/discord")>("@chat-adapter/discord");
  const adapter = createDiscordAdapter({ ...application, botToken: token, apiUrl, logger: loggerFor(log) });
  const call = privateMember<Call>(adapter, "discordFetch");
  const quietly: Call = (path, method, body) =>
    call(
      path,
      method,
      body && "content" in body ? { ...body, allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS } : body,
    );
  replaceMembers(adapter, { discordFetch: quietly });
  const platform = fromAdapter({
    ...{ adapter, log, maxLength: 2000, maxButtons: 5, pauseMs: 1000, streams: true },
    // The adapter sends files to Discord's own address, whatever it is given.
    sendsFiles: !apiUrl,
    // The adapter would make a mention of @types/node.
    textOf: (text) => ({ type: "html", value: text.replaceAll("*", "\\*") }),
    // A thread is a channel too.
    threads: { ours: (id) => id.split(":").at(-1) as string, theirs: (channel) => `discord:@me:${channel}` },
    failureOf({ message }) {
      const seconds = Number(/"retry_after":\s*([\d.]+)/.exec(message)?.[1]);
      // An upload's error has its status only in the text.
      return failureOf(Number(/: (\d{3}) /.exec(message)?.[1]) || undefined, seconds);
    },
  });
  return {
    ...platform,
    async receive(request) {
      const { headers } = request;
      if (!isFresh(headers.get("x-signature-timestamp")) || headers.has("x-discord-gateway-token"))
        return new Response("Invalid signature", { status: 401 });
      const { messages, response } = await platform.receive(request);
      const { type } = response.ok ? ((await response.clone().json()) as { type?: number }) : { type: 0 };
      // The answer is a message of its own, since the right to answer an interaction lasts only 15 minutes.
      const receipt = { type: CHANNEL_MESSAGE, data: { content: "Received.", flags: EPHEMERAL } };
      return { messages, response: type === DEFERRED_CHANNEL_MESSAGE ? Response.json(receipt) : response };
    },
    // The adapter's own listener opens a thread for any sender, before anything is stored.
    async listen(accept, signal) {
      const { Client, GatewayIntentBits, GatewayDispatchEvents, Options } =
        await load<typeof import("discord.js")>("discord.js");
      const client = new Client({
        intents: [GatewayIntentBits.GuildMessages, GatewayIntentBits.DirectMessages],
        makeCache: Options.cacheWithLimits({ MessageManager: 0 }),
        ...(apiUrl && { rest: { api: apiUrl.replace(/\/v\d+$/, "") } }),
      });
      client.ws.on(GatewayDispatchEvents.MessageCreate, (data) =>
        accept(readMessage(data, client.user?.id)).catch((error) =>
          log.error("A message could not be stored.", { error }),
        ),
      );
      try {
        await Promise.all([once(client, "shardDisconnect", { signal }), client.login(token)]);
      } finally {
        await client.destroy();
      }
    },
  };
};
