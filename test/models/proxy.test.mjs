import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { cli } from "../support/process.mjs";
import { cleanUp, project, tempFolder } from "../support/project.mjs";
import { PROVIDERS } from "./formats.mjs";

/** It leads to this test's own servers, but does not count as loopback. */
const ELSEWHERE = "0.0.0.0";

const [key, cert] = ["key.pem", "cert.pem"].map((name) => path.join(tempFolder(), name));
const making = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:${ELSEWHERE}`;
execFileSync("openssl", [...making.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });

async function portOf(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => server.close().closeAllConnections());
  return server.address().port;
}

const tunnelPorts = new Set();
const routes = {};

async function answer(request, response) {
  const { pathname } = new URL(request.url, "http://origin");
  const isProxied = request.url.startsWith("http:") || tunnelPorts.has(request.socket.remotePort);
  routes[pathname] = isProxied ? "proxy" : "direct";
  const body = await text(request);
  if (!pathname.endsWith("/completions")) return response.setHeader("content-type", "text/plain").end("{}");
  const calls = [
    ["fetch_page", { url: `${secure}/page` }],
    ["fetch_page", { url: `${plain}/forbidden-page` }],
    ...[`${secure}/secure`, `${plain}/plain`, `http://127.0.0.1:${plainPort}/own`].map((url) => ["get", { url }]),
  ].map(([name, values], index) => ({ id: `call${index}`, name, json: JSON.stringify(values) }));
  response.end(PROVIDERS.groq.format.write(body.includes("call0") ? { text: "Done" } : { calls }).join(""));
}

const securePort = await portOf(https.createServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, answer));
const plainPort = await portOf(http.createServer(answer));
const [secure, plain] = [`https://${ELSEWHERE}:${securePort}`, `http://${ELSEWHERE}:${plainPort}`];

// It answers plain requests itself, and opens tunnels only to the secure server.
const proxyPort = await portOf(
  http.createServer(answer).on("connect", ({ url, headers }, client) => {
    client.on("error", () => {});
    if (headers["proxy-authorization"] !== `Basic ${btoa("ada:s@cret")}` || url !== `${ELSEWHERE}:${securePort}`)
      return void client.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    const onward = net.connect(securePort, "127.0.0.1", () => {
      tunnelPorts.add(onward.localPort);
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(onward).pipe(client);
    });
    onward.on("error", () => {});
  }),
);

const folder = project({
  "Agent.yaml": JSON.stringify({
    model: "local/m",
    providers: { local: { type: "openai-compatible", baseUrl: secure } },
    limits: { retries: 0 },
    tools: ["fetch_page"],
    toolOptions: { fetch_page: { allow: [`${ELSEWHERE}:${securePort}`] } },
  }),
  "tools/get.ts": "/** Gets. @AITool */\nexport const get = async (url: string) => (await fetch(url)).text();\n",
});

async function invoke(password, env) {
  const proxy = `http://ada:${password}@127.0.0.1:${proxyPort}`;
  const variables = { HTTPS_PROXY: proxy, http_proxy: proxy, NODE_EXTRA_CA_CERTS: cert, ...env };
  return (
    await cli(folder, ["invoke", `Fetch ${secure}/page and ${plain}/forbidden-page`, "--json"], { env: variables })
  ).json;
}

test("models, fetch, fetch_page and telemetry go through the proxy, and loopback goes direct", async () => {
  const { output, toolCalls } = await invoke("s%40cret", {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${secure}/traces`,
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${plain}/metrics`,
  });
  expect([output, ...toolCalls.map(({ status }) => status)]).toEqual(["Done", "ok", "error", "ok", "ok", "ok"]);
  const proxied = ["/chat/completions", "/page", "/secure", "/plain", "/traces", "/metrics"];
  expect(routes).toEqual({ ...Object.fromEntries(proxied.map((route) => [route, "proxy"])), "/own": "direct" });
});

test("a proxy's refusal is not taken for the provider's, and its password is not shown", async () => {
  const { error } = await invoke("wrong-word");
  expect(error).toEqual({ code: "model-unavailable", message: expect.stringMatching(/the proxy \S+ answered 403/) });
  expect(error.message).not.toContain("wrong-word");
});
