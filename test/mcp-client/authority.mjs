import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import Provider from "oidc-provider";
import { listening } from "./support.mjs";

export const quietly = (work) => {
  const { warn, info } = console;
  Object.assign(console, { warn() {}, info() {} });
  try {
    return work();
  } finally {
    Object.assign(console, { warn, info });
  }
};

/** An authorisation server, and an MCP server that takes its tokens. Below /open, listing tools needs none. */
export async function startAuthority({ clients = [] } = {}) {
  const [issuer, resource] = [await listening(), await listening()];
  const state = { url: resource.url, refreshes: 0, refusals: 0, connections: 0, isDown: false, issued: [] };
  const provider = quietly(
    () =>
      new Provider(issuer.url, {
        clients,
        scopes: ["offline_access", "read", "write"],
        pkce: { required: () => true },
        rotateRefreshToken: true,
        findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
        ttl: { AccessToken: 3600, RefreshToken: 3600, Grant: 3600, Session: 3600, Interaction: 3600 },
        features: {
          registration: { enabled: true },
          resourceIndicators: {
            useGrantedResource: () => true,
            getResourceServerInfo: () => ({ scope: "read write", accessTokenFormat: "opaque" }),
          },
        },
      }),
  );
  provider.on("access_token.saved", (token) => state.issued.push(token));
  provider.on("refresh_token.consumed", () => state.refreshes++);
  const answer = provider.callback();
  issuer.server.on("request", (request, response) =>
    state.isDown ? response.writeHead(503).end() : answer(request, response),
  );

  const handler = createMcpHandler(({ authInfo }) => {
    const server = new McpServer({ name: "crm", version: "1" });
    const result = { content: [{ type: "text", text: `${authInfo?.clientId} ${authInfo?.token}` }] };
    for (const name of ["whoami", "update"]) server.registerTool(name, {}, () => result);
    return server;
  });
  const serve = async (request) => {
    const { pathname } = new URL(request.url);
    const described = /^\/.well-known\/oauth-protected-resource(.*)/.exec(pathname)?.[1];
    if (described) return Response.json({ resource: resource.url + described, authorization_servers: [issuer.url] });
    const token = request.headers.get("authorization")?.slice(7);
    const found = token && (await provider.AccessToken.find(token));
    const refuse = (status, challenge) =>
      new Response(null, { status, headers: { "www-authenticate": `Bearer ${challenge}` } });
    const isOpen = pathname === "/open" && request.headers.get("mcp-method") !== "tools/call";
    if (request.headers.get("mcp-method") === "server/discover") state.connections++;
    if (token && !found) state.refusals++;
    if (!isOpen && found?.aud !== resource.url + pathname) return refuse(401, 'scope="read"');
    if (request.headers.get("mcp-name") === "update" && !found.scope.includes("write"))
      return refuse(403, 'error="insufficient_scope", scope="write"');
    return handler.fetch(request, { authInfo: found ? { token, clientId: found.accountId, scopes: [] } : undefined });
  };
  resource.server.on("request", getRequestListener(serve, { overrideGlobalObjects: false }));
  return Object.assign(state, {
    issuer: issuer.url,
    expireTokens: () => Promise.all(state.issued.map((token) => token.destroy())),
    revokeGrants: () => Promise.all(state.issued.map(({ grantId }) => provider.RefreshToken.revokeByGrantId(grantId))),
  });
}

/** Keeps cookies, and fills in the authorisation server's forms as `account`. `proxies` maps public origins to real ones. */
export function browserOf(account, proxies = {}) {
  const cookies = new Map();
  async function visit(url, form) {
    const { origin } = new URL(url);
    const headers = {
      cookie: [...cookies].map((pair) => pair.join("=")).join("; "),
      ...(form && { origin }),
    };
    const response = await fetch(url.replace(origin, proxies[origin] ?? origin), {
      method: form ? "POST" : "GET",
      body: form && new URLSearchParams(form),
      headers,
      redirect: "manual",
    });
    for (const line of response.headers.getSetCookie()) cookies.set(...line.split(";")[0].split("="));
    const location = response.headers.get("location");
    const text = await response.text();
    const code = /Your code is ([\d-]+)/.exec(text)?.[1];
    return { status: response.status, text, code, next: location && new URL(location, url).href };
  }
  /** Resolves to the callback's address, which it has not yet visited. */
  async function authorize(url) {
    if (url.includes("/sign-in/callback")) return url;
    const { next, text } = await visit(url);
    const prompt = /name="prompt" value="(\w+)"/.exec(text)?.[1];
    if (!next && !prompt) throw new Error(text);
    return authorize(next ?? (await visit(url, { prompt, login: account, password: "any" })).next);
  }
  const begin = async (link) => (await visit(link, {})).next;
  return { cookies, visit, begin, authorize, signIn: async (link) => visit(await authorize(await begin(link))) };
}
