import { once } from "node:events";
import http from "node:http";
import { gzipSync } from "node:zlib";
import { loadAgent } from "agentfold";
import { beforeAll, expect, test } from "vitest";
import { parseAllowedHost } from "../../src/core/config/allowed-host.ts";
import { mayConnect } from "../../src/features/fetch-page/address-guard.ts";
import { download } from "../../src/features/fetch-page/download.ts";
import { docx, drawnPdf, shown } from "../support/documents.mjs";
import { calling, obedientModel } from "../support/model.mjs";
import { cleanUp, project } from "../support/project.mjs";

async function site(respond) {
  const made = { connections: 0 };
  const server = http.createServer(respond).on("connection", () => made.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(made, { port, url: `http://127.0.0.1:${port}` });
}

const HTML = `<meta charset="iso-8859-1"><style>p{}</style><h1>Café</h1><script>run()</script><a href="b">Next</a>
<table><tr><td>1</td><td>2</td></tr></table>`;

let open;
let closed;
let fetchPage;
beforeAll(async () => {
  closed = await site((_, response) => response.end("private"));
  open = await site(({ url }, response) => {
    const redirects = { "/moved": "/docs/a", "/loop": "/loop", "/out": closed.url, "/data": "data:,text" };
    const send = (type, body, headers) => response.writeHead(200, { "content-type": type, ...headers }).end(body);
    if (redirects[url]) response.writeHead(302, { location: redirects[url] }).end();
    else if (url === "/docs/a") send("text/html", Buffer.from(HTML, "latin1"));
    else if (url === "/packed") send("text/plain", gzipSync("a".repeat(5e6)), { "content-encoding": "gzip" });
    else if (url === "/rules") send("application/octet-stream", docx(["Thirty days."]));
    else if (url === "/source.html") send("text/plain", "<html>Source");
    else if (url === "/manual") send("application/pdf", drawnPdf([shown("Unpack it.") + " ".repeat(3e6)]));
    else if (url === "/image") send("image/png", "png");
    else if (url === "/slow") response.write("a");
    else response.writeHead(404).end();
  });
  fetchPage = await fetcherWith("maxBytes: 1000");
});

async function fetcherWith(option) {
  const options = `{ allow: ["127.0.0.1:\${env.SITE_PORT}"], ${option} }`;
  const yaml = `${(await obedientModel()).yaml}tools: [fetch_page]\ntoolOptions: { fetch_page: ${options} }\n`;
  const agent = await loadAgent(project({ "Agent.yaml": yaml, ".env": `SITE_PORT=${open.port}` }));
  cleanUp(agent.close);
  return async (url) => (await agent.run(calling(["fetch_page", { url }]))).toolCalls[0].result;
}

test("a page comes as text, in its own encoding, with links from where it was found", async () => {
  expect(await fetchPage(`${open.url}/moved`)).toBe(`# Café\n\nNext [${open.url}/docs/b]\n\n| 1 | 2\n| --- | ---`);
});

test.each([
  ["/loop", "more than 5 times"],
  ["/data", "Only http"],
  ["/image", "not text"],
  ["/rules", /^Thirty days.$/],
  ["/source.html", /^<html>Source$/],
  ["/manual", "more than 1000 bytes"],
  ["/missing", "status 404"],
  ["/packed", /^\[Only the first 1000 bytes.*\na{1000}$/],
])("%s gives %s", async (path, result) => {
  expect(await fetchPage(open.url + path)).toMatch(result);
});

test("by default a document may be larger than a page", async () => {
  expect(await (await fetcherWith(""))(`${open.url}/manual`)).toBe("[Page 1]\nUnpack it.");
});

test("a page that never ends times out", async () => {
  expect(await (await fetcherWith("timeout: 100ms"))(`${open.url}/slow`)).toMatch("timed out");
});

test("an address that is not listed is never connected to, however it is spelt or reached", async () => {
  const spellings = ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"];
  for (const url of [`${open.url}/out`, ...spellings.map((host) => `http://${host}:${closed.port}`)])
    expect(await fetchPage(url)).toContain("not a public address");
  expect(closed.connections).toBe(0);
});

test("a name is resolved once, and judged by its address", async () => {
  let lookups = 0;
  const resolve = async () => {
    lookups++;
    return [{ address: "127.0.0.1", family: 4 }];
  };
  const rules = { maxBytes: 9, maxRedirects: 0, signal: new AbortController().signal, resolve };
  const get = (...allow) =>
    download(`http://wiki.test:${open.port}/image`, { ...rules, allowed: allow.map(parseAllowedHost) });
  await expect(get()).rejects.toThrow("not a public address");
  await expect(get("other.test", "wiki.test:1", "10.0.0.0/8")).rejects.toThrow("not a public address");
  for (const entry of ["Wiki.test", "127.0.0.0/8", "127.0.0.1"]) expect(String((await get(entry)).data)).toBe("png");
  expect(lookups).toBe(5);
});

test("only public addresses pass unlisted", () => {
  // This only classifies text: nothing is connected to.
  const passes = (address) => mayConnect(new URL("http://site.test"), address, []);
  const reserved = `0.0.0.0 10.0.0.1 100.64.0.1 169.254.0.1 172.16.0.1 192.168.0.1 198.18.0.1 224.0.0.1 255.255.255.255
    :: ::1 ::a00:1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1:: fc00::1 fe80::1 fec0::1`;
  expect(reserved.split(/\s+/).filter(passes)).toEqual([]);
  expect(["172.32.0.1", "2a00::1"].every(passes)).toBe(true);
});
