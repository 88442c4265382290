import { html, raw } from "hono/html";
import type { Reply } from "../../server/exchange.ts";

const STYLE = `:root{color-scheme:light dark}body{font:1.05rem/1.5 system-ui;max-width:32rem;margin:15vh auto;padding:0 1rem;overflow-wrap:anywhere}button{font:inherit;padding:.5rem 1.25rem}`;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
  // "no-referrer" would also blank the Origin header of the page's own form.
  "referrer-policy": "same-origin",
};

/** With `button`, the page has a form that posts to its own address. */
export function page(status: number, title: string, paragraphs: string[], button?: string): Reply {
  const document = html`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>${title}</title><style>${raw(STYLE)}</style><h1>${title}</h1>
${paragraphs.map((text) => html`<p>${text}</p>`)}
${button && html`<form method="post"><button>${button}</button></form>`}</html>`;
  return { status, headers: HEADERS, bytes: String(document) };
}
