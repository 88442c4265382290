// An API on loopback that keeps what it is sent, and its document.
import { buffer } from "node:stream/consumers";
import { listening } from "../mcp-client/support.mjs";

const TEXT = { type: "string" };
const JSON_TYPE = { "content-type": "application/json" };
const holding = (mediaType, schema) => ({ content: { [mediaType]: { schema } } });
const ORDER = { type: "object", properties: { item: TEXT, cents: { type: "integer" } }, required: ["item"] };

export const DOCUMENT = {
  openapi: "3.0.3",
  info: { title: "Shop", version: "1" },
  paths: {
    "/orders": {
      get: { operationId: "listOrders", summary: "List orders" },
      post: { operationId: "addOrder", summary: "Create an order", requestBody: holding("application/json", ORDER) },
    },
    "/orders/{id}": {
      parameters: [{ name: "id", in: "path", required: true, schema: { type: "integer" } }],
      get: { operationId: "getOrder", summary: "Get an order", responses: { 200: holding("application/json", ORDER) } },
      head: { operationId: "checkOrder", summary: "Check an order" },
    },
    "/files": {
      post: {
        operationId: "upload",
        summary: "Upload a file",
        requestBody: holding("multipart/form-data", { properties: { file: { ...TEXT, format: "binary" } } }),
      },
    },
  },
};

export const json = (value, status = 200, headers = {}) => [
  status,
  { ...JSON_TYPE, ...headers },
  JSON.stringify(value),
];

/** A reply is `[status, headers, body]`, or a function that gets the response. Without one, it answers `{ ok: true }`. */
export async function startShop() {
  let [requests, replies] = [[], []];
  const { url, stop } = await listening(async (request, response) => {
    const { method, headers } = request;
    requests.push({ line: `${method} ${request.url}`, headers, body: await buffer(request) });
    const reply = replies.shift() ?? json({ ok: true });
    if (typeof reply === "function") reply(response);
    else response.writeHead(reply[0], reply[1]).end(reply[2]);
  });
  /** Gives the list that the requests from now on are added to. */
  function answer(...next) {
    [requests, replies] = [[], next];
    return requests;
  }
  return { url, stop, answer };
}
