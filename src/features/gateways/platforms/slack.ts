import type { SlackEvent } from "@chat-adapter/slack";
import type { Platform } from "../../../core/api/platform.ts";
import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor, type Reading } from "./adapter.ts";
import { privateMember, replaceMembers } from "./private-members.ts";
import { socketListener } from "./slack-socket.ts";

const TIMEOUT_MS = 30_000;
const FROM_PEOPLE = [undefined, "file_share", "thread_broadcast"];
/** A token or its scopes can be put right. Every other refusal is of the message or its channel. */
const PASSING = /auth|token|scope|ratelimited|rate_limited|internal_error|fatal_error|unavailable|timeout/;
const MASS_MENTION = /<(?=!(channel|here|everyone|subteam)\b)/gi;
const ENTITIES: Record<string, string> = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

const plainOf = (mrkdwn: string): string =>
  mrkdwn
    .replace(/<(\w+:[^|<>]+)(?:\|([^<>]+))?>/g, (_, url: string, label?: string) =>
      !label ? url : url.endsWith(label) ? label : `[${label}](${url})`,
    )
    .replace(/&(lt|gt|amp);/g, (entity) => ENTITIES[entity] as string);

function readEvent(event: SlackEvent, isPrivate: boolean, self: string): Reading | undefined {
  const { subtype, ts, thread_ts, user, bot_id, text = "", files = [] } = event;
  const rest = text.replace(new RegExp(`<@${self}(\\|[^>]*)?>`, "g"), "");
  const isAside = !isPrivate && rest === text;
  if (!ts || !user || !FROM_PEOPLE.includes(subtype) || (isAside && (!thread_ts || text.includes("<@"))))
    return undefined;
  return {
    ...{ id: ts, isAside, text: plainOf(rest) },
    sender: { id: user, isBot: !!bot_id || [self, "USLACKBOT", "USLACK"].includes(user) },
    files: files.map(({ name = "file", mimetype, size, url_private }) => ({
      ...{ name, size, source: { url: url_private } },
      mediaType: mimetype || "application/octet-stream",
    })),
  };
}

type Options = { token: string; signingSecret?: string; appToken?: string; apiUrl?: string };

export const createPlatform: BuiltInPlatform<Options> = async (options, { load, log }) => {
  const { token, signingSecret, appToken, apiUrl } = options;
  const { createSlackAdapter } = await load<typeof import("@chat-adapter/slack")>("@chat-adapter/slack");
  // The outbox does the retrying.
  const webClientOptions = { retryConfig: { retries: 0 }, rejectRateLimitedCalls: true, timeout: TIMEOUT_MS };
  const adapter = createSlackAdapter({
    botToken: token,
    // In Socket Mode there is no route, and a request can come only from the socket.
    ...(appToken ? { webhookVerifier: () => true } : { signingSecret }),
    apiUrl,
    webClientOptions,
    logger: loggerFor(log),
  });
  // It would ask Slack for the sender's name before acknowledging a command.
  replaceMembers(adapter, { lookupUser: async () => null });
  // It would make a mention of @types/node, and leave one of a whole channel.
  const finalize = (text: string): string => text.replace(MASS_MENTION, "<\u200b");
  replaceMembers(privateMember(adapter, "formatConverter"), { finalize });
  const platform = fromAdapter({
    ...{ adapter, log, maxLength: 11_000, maxButtons: 10, pauseMs: 1000 },
    ...{ sendsFiles: true, streams: true, needsIdentity: true },
    threads: {
      ours: (id) => id.replace(/^slack:|:$/g, ""),
      theirs: (thread) => `slack:${thread}${thread.includes(":") ? "" : ":"}`,
    },
    // The adapter's own reading waits for names and for link previews, which could take Slack's three seconds.
    read: (_later, isPrivate, body) => readEvent(JSON.parse(body).event, isPrivate, `${adapter.botUserId}`),
    failureOf(error) {
      const cause = (error as { data?: { error?: string } }).data?.error;
      return cause ? { isPermanent: !PASSING.test(cause) } : undefined;
    },
  });
  const receive: Platform["receive"] = async (request) => {
    const isForm = request.headers.get("content-type")?.includes("form-urlencoded");
    const isCommand = isForm && new URLSearchParams(await request.clone().text()).has("command");
    const read = await platform.receive(request);
    // Nobody else sees a command, so its answer must not appear in the channel.
    const isInChannel = isCommand && read.messages.some(({ isPrivate }) => !isPrivate);
    return isInChannel ? new Response("Use this command in a direct message to me, or mention me here.") : read;
  };
  // Markdown is sent as it is.
  const sending = { ...platform, lengthOf: undefined, receive: undefined };
  if (!appToken) return { ...sending, receive };
  const { SocketModeClient: Client } = await load<typeof import("@slack/socket-mode")>("@slack/socket-mode");
  return { ...sending, listen: socketListener(receive, { Client, appToken, apiUrl, log }) };
};
