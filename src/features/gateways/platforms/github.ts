import type { BuiltInPlatform } from "../gateway.ts";
import { isDecision } from "../waits.ts";
import { fromAdapter, loggerFor, readingOf } from "./adapter.ts";

const SECONDARY_LIMIT_SECONDS = 60;

type Options = {
  secret: string;
  userName: string;
  token?: string;
  appId?: string;
  privateKey?: string;
  apiUrl?: string;
};

export const createPlatform: BuiltInPlatform<Options> = async (options, { load, log, memory, secret }) => {
  const { appId, apiUrl } = options;
  const userName = options.userName.replace(/^@|\[bot\]$/g, "");
  if (!/^[\w-]+$/.test(userName)) throw new Error("userName must be the login that people mention.");
  const { createGitHubAdapter } = await load<typeof import("@chat-adapter/github")>("@chat-adapter/github");
  const credentials = appId
    ? { appId, privateKey: (options.privateKey || secret("GITHUB_PRIVATE_KEY")).replaceAll("\\n", "\n") }
    : { token: options.token || secret("GITHUB_TOKEN") };
  const adapter = createGitHubAdapter({
    ...credentials,
    userName,
    apiUrl,
    webhookSecret: options.secret,
    logger: loggerFor(log),
  });
  const mention = new RegExp(`(?<![\\w\`/-])@${userName}(?![\\w/-])`, "gi");
  return fromAdapter({
    // An app's comments are marked as a bot's. A user's token has to be recognised.
    ...{ adapter, log, memory, maxLength: 65_000, pauseMs: 1000, needsIdentity: !appId },
    read(message) {
      const { body } = (message.raw as { comment: { body: string } }).comment;
      const unquoted = body.replace(/^ *>.*$/gm, "").trim();
      if (unquoted.search(mention) < 0 && !isDecision(unquoted)) return undefined;
      const reading = readingOf(message);
      const sender = { ...reading.sender, handle: `@${message.author.userName}` };
      // "Quote reply" puts the request above the decision.
      const own = unquoted.replace(mention, "").trim();
      return { ...reading, sender, text: isDecision(own) ? own : body.replace(mention, "") };
    },
    // Any name may be a team's, or one of fifty.
    textOf: (text) => ({ type: "text", value: text.replace(/(?<![a-z\d])@(?=\w)/gi, "@\u200b") }),
    failureOf(error) {
      const headers = (error as { response?: { headers: Record<string, string> } }).response?.headers ?? {};
      if (headers["retry-after"]) return { retryAfter: Number(headers["retry-after"]) };
      if (headers["x-ratelimit-remaining"] === "0")
        return { retryAfter: Math.max(1, Number(headers["x-ratelimit-reset"]) - Date.now() / 1000) };
      return /rate limit|too quickly/i.test(error.message) ? { retryAfter: SECONDARY_LIMIT_SECONDS } : undefined;
    },
  });
};
