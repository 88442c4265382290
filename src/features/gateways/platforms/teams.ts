import type { BuiltInPlatform } from "../gateway.ts";
import { fromAdapter, loggerFor, readingOf } from "./adapter.ts";
import { privateMember, replaceMembers } from "./private-members.ts";

const TIMEOUT_MS = 30_000;
const MARGIN_SECONDS = 300;

type Options = {
  appId: string;
  password: string;
  tenantId: string;
  apiUrl?: string;
  loginUrl?: string;
  openIdUrl?: string;
};
type Activity = {
  text?: string;
  from?: { id?: string; aadObjectId?: string; role?: string };
  recipient?: { name?: string };
};

/** The adapter's own sign-in can go only to the public cloud. */
function tokenSource({ appId, password, tenantId, loginUrl = "https://login.microsoftonline.com" }: Options) {
  const tokens = new Map<string, { token: string; until: number }>();
  return async (scopes: string | string[]): Promise<string> => {
    const scope = [scopes].flat().join(" ");
    const known = tokens.get(scope);
    if (known && known.until > Date.now()) return known.token;
    const response = await fetch(`${loginUrl}/${tenantId}/oauth2/v2.0/token`, {
      method: "POST",
      body: new URLSearchParams({ grant_type: "client_credentials", client_id: appId, client_secret: password, scope }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body = (await response.json()) as { access_token: string; expires_in: number; error?: string };
    if (!response.ok) throw new Error(`Microsoft refused the bot's sign-in: ${body.error}.`);
    tokens.set(scope, { token: body.access_token, until: Date.now() + (body.expires_in - MARGIN_SECONDS) * 1000 });
    return body.access_token;
  };
}

export const createPlatform: BuiltInPlatform<Options> = async (options, { load, log }) => {
  const { appId, tenantId, apiUrl, openIdUrl } = options;
  const { createTeamsAdapter } = await load<typeof import("@chat-adapter/teams")>("@chat-adapter/teams");
  const adapter = createTeamsAdapter({
    ...{ appId, apiUrl, appTenantId: tenantId, appType: "SingleTenant" },
    ...{ token: tokenSource(options), logger: loggerFor(log) },
  });
  const app = privateMember<{ cloud: object }>(adapter, "app");
  if (openIdUrl) replaceMembers(app, { cloud: { ...app.cloud, openIdMetadataUrl: openIdUrl } });
  // It would ask for the sender's profile before acknowledging.
  replaceMembers(adapter, { getIncomingUser: async () => null });
  const platform = fromAdapter({
    ...{ adapter, log, maxLength: 12_000, maxButtons: 6, pauseMs: 1000, streams: true },
    textOf: (text) => ({ type: "text", value: text.replaceAll("*", "\\*") }),
    read(message, isPrivate) {
      const { text = "", recipient } = message.raw as Activity;
      if (!isPrivate && !message.isMention) return undefined;
      return {
        ...readingOf(message),
        text: text.replaceAll(`<at>${recipient?.name}</at>`, "").replaceAll("&nbsp;", " "),
      };
    },
    failureOf({ message, originalError }) {
      // Microsoft asks that this be tried again: another message to the conversation was under way.
      if (originalError?.status === 412) return {};
      return /not found|status code 4(00|13)/.test(message) ? { isPermanent: true } : undefined;
    },
  });
  return {
    ...platform,
    async receive(request) {
      const copy = request.clone();
      const read = await platform.receive(request);
      const { from } = read.messages.length ? ((await copy.json()) as Activity) : ({} as Activity);
      for (const { sender } of read.messages) {
        // The id that an admin can look up. Teams gives each bot a different one of its own.
        sender.id = from?.aadObjectId ?? sender.id;
        sender.isBot ||= from?.role === "bot" || from?.id?.startsWith("28:");
      }
      return read;
    },
  };
};
