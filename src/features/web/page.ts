import { gunzipSync } from "node:zlib";
import type { Appearance, WebApp, WidgetInfo } from "../../core/api/ui.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Host } from "../../engine/host.ts";
import type { HttpRequest, Reply } from "../../server/exchange.ts";
import { behaviour } from "../../server/route.ts";

// Trusted types make the browser refuse any string that a script would turn into markup.
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' data:",
  "font-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

export async function webAppOf({ definition: { loadWebApp } }: Engine): Promise<WebApp> {
  if (!loadWebApp) throw notFound("web app");
  return loadWebApp();
}

function appearanceOf({ settings }: Host, { logo }: WebApp, request: HttpRequest): Appearance {
  const { title = settings.name, colors } = settings.ui || {};
  const signIn = request.isMounted ? "host" : settings.auth?.clientId ? "oidc" : "token";
  return { title, colors, hasLogo: !!logo, signIn };
}

/** With `widget`, it is the chat alone, in a frame that only the listed sites can show. */
export async function pageReply(engine: Engine, request: HttpRequest, widget?: WidgetInfo): Promise<Reply> {
  const app = await webAppOf(engine);
  const appearance = { ...appearanceOf(engine.host, app, request), widget };
  // Relative if it can be, so that the page also works behind a proxy that strips a prefix.
  const at = (name = ""): string => escaped(`${request.basePath || "."}/web/${name}`);
  const [script, ...imported] = app.entries[widget ? "frame.js" : "main.js"] ?? [];
  const bytes = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<meta name="color-scheme" content="light dark">
<title>${escaped(appearance.title)}</title>
<link rel="icon" href="${at(app.logo ? "logo" : app.entries["icon.svg"]?.[0])}">
<link rel="stylesheet" href="${at(app.entries["main.css"]?.[0])}">
${imported.map((name) => `<link rel="modulepreload" href="${at(name)}">\n`).join("")}<script type="module" src="${at(script)}"></script>
</head>
<body>
<div id="app" data-appearance="${escaped(JSON.stringify(appearance))}"></div>
<noscript>This page needs JavaScript.</noscript>
</body>
</html>
`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": `${POLICY}; frame-ancestors ${widget?.origins.join(" ") ?? "'self'"}`,
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
  };
  return { headers, bytes };
}

export const page = behaviour({
  replies: { 200: ["text/html"] },
  handle: ({ engine, request }) => pageReply(engine, request),
});

export const file = behaviour({
  replies: { 200: ["*/*"] },
  async handle({ engine, request, id }) {
    const { files, logo } = await webAppOf(engine);
    const found = id === "logo" ? logo : Object.hasOwn(files, id) && files[id];
    if (!found) throw notFound("file");
    const gzipped = Buffer.from(found.data, "base64");
    const takesGzip = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(request.header("accept-encoding") ?? "");
    const headers = {
      "content-type": found.mediaType,
      // Every name but the logo's holds a hash of the content.
      "cache-control": found === logo ? "no-cache" : "public, max-age=31536000, immutable",
      "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
      vary: "accept-encoding",
      ...(takesGzip && { "content-encoding": "gzip" }),
    };
    return { headers, bytes: takesGzip ? gzipped : gunzipSync(gzipped) };
  },
});
