// Calls every operation twice, with its required arguments and with all. openapi-backend judges what arrives.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { OpenAPIBackend } from "openapi-backend";
import qs from "qs";
import { parse } from "yaml";
import { CLI, withBuiltAgent } from "../lib/built-agent.mjs";
import { FILE, sampleOf } from "./sample.mjs";

const BRACKETS = { depth: 20, parameterLimit: Infinity };

/** Without what the validator cannot compile: `nullable` with no type. Responses would only slow it down. */
function definitionOf(file) {
  const text = readFileSync(file, "utf8");
  const whole = file.endsWith(".json") ? text : JSON.stringify(parse(text, { uniqueKeys: false }));
  const { paths, components, ...rest } = JSON.parse(whole, (_, value) => {
    if (value?.nullable === true && !value.type) delete value.nullable;
    return value?.operationId && value.responses ? { ...value, responses: {} } : value;
  });
  return { openapi: rest.openapi, info: rest.info, paths, components };
}

async function bodyOf(request) {
  const [bytes, type = ""] = [await buffer(request), request.headers["content-type"]];
  if (!bytes.length) return undefined;
  if (type.includes("json")) return JSON.parse(bytes);
  if (type.includes("urlencoded")) return qs.parse(bytes.toString(), BRACKETS);
  if (!type.includes("multipart")) return bytes.toString();
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
  const fields = await Promise.all([...form].map(async ([name, value]) => [name, (await value.text?.()) ?? value]));
  return qs.parse(String(new URLSearchParams(fields)), BRACKETS);
}

/** Answers 200 with the operation's id, or 400 with what is wrong. */
async function startJudge(document) {
  const definition = definitionOf(document);
  // A form and a query have only text, which a server converts. JSON has to arrive with the right types.
  const hasForms = JSON.stringify(definition.paths).includes('"application/x-www-form-urlencoded"');
  const ajvOpts = { strict: false, logger: false, ...(hasForms && { coerceTypes: true }) };
  const backend = new OpenAPIBackend({ definition, quick: true, ajvOpts });
  await backend.init();
  const server = createServer(async (request, response) => {
    const [path, query = ""] = request.url.split("?");
    const { method, headers } = request;
    const body = await bodyOf(request);
    // It validates only a body that is JSON, so a form is handed over as that.
    const operation = backend.matchOperation({ method, path, headers });
    const content = operation?.requestBody?.content ?? {};
    const sent = headers["content-type"]?.split(";")[0];
    const errors = sent && !content[sent] ? [`no body may be ${sent}`] : [];
    if (/form/.test(sent) && content[sent]) content["application/json"] = content[sent];
    const asJson = typeof body === "object" ? { ...headers, "content-type": "application/json" } : headers;
    const given = { method, path, query, headers: asJson, body };
    errors.push(...(operation ? (backend.validateRequest(given, operation).errors ?? []) : ["no such operation"]));
    response.writeHead(errors.length ? 400 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify(errors.length ? errors.slice(0, 2) : { id: operation.operationId }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(server, { operations: backend.getOperations().length });
}

export async function measure(document) {
  const judge = await startJudge(document);
  const api = { name: "api", document, baseUrl: `http://127.0.0.1:${judge.address().port}`, approval: false };
  const files = { "Agent.yaml": JSON.stringify({ instructions: "Help.", tools: ["write_file"], apis: [api] }) };
  await withBuiltAgent({ files }, async (http, _server, folder) => {
    const listing = execFileSync(process.execPath, [CLI, "inspect", "--json", "--project", folder], {
      maxBuffer: Infinity,
    });
    const tools = JSON.parse(listing).tools.filter(({ name }) => name.startsWith("api__"));
    const call = (tool, given, sessionId) => http.json("/api/runs", { tool, arguments: given, sessionId });
    console.log(`${tools.length} of ${judge.operations} operations are tools.`);
    for (const [what, withOptional] of [
      ["required arguments", false],
      ["all arguments", true],
    ]) {
      let valid = 0;
      for (const tool of tools) {
        // That argument is not the document's, and only a result can give it.
        const { pageQuery: _, ...given } = sampleOf(tool.inputSchema, withOptional);
        const sessionId = JSON.stringify(given).includes(FILE) ? "files" : undefined;
        if (sessionId) await call("write_file", { path: FILE, content: "Some text." }, sessionId);
        const { data, error } = await call(tool.name, given, sessionId).catch((error) => ({ error }));
        // A long name is cut.
        if (data && `api__${data.id.replace(/[^\w-]+/g, "_")}`.startsWith(tool.name.slice(0, 55))) valid++;
        else console.log(`  ${tool.name}: ${(error?.message ?? `arrived as ${data.id}`).slice(0, 300)}`);
      }
      console.log(`With ${what}, ${valid} of ${tools.length} requests are valid.`);
      if (valid < judge.operations) process.exitCode = 1;
    }
  });
  judge.close().closeAllConnections();
}
