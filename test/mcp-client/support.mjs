import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { calling, obedientModel } from "../support/model.mjs";
import { build } from "../support/process.mjs";
import { cleanUp, project } from "../support/project.mjs";

/** So that a loaded machine does not pass for an outage. */
const PATIENT = { connectTimeout: "50s" };

export const raw = (name, mode, more = {}) => ({
  name,
  command: [process.execPath, path.join(import.meta.dirname, "raw-server.mjs"), mode],
  ...PATIENT,
  ...more,
});

export async function buildWith(mcpServers, yaml = "", files = {}) {
  const model = await obedientModel();
  const settings = `${model.yaml}mcpServers: ${JSON.stringify(mcpServers.map((server) => ({ ...PATIENT, ...server })))}\n${yaml}`;
  const folder = await build(project({ "Agent.yaml": settings, ...files }));
  const offered = () => model.requests.at(-1).tools?.map((tool) => tool.function) ?? [];
  return { folder, model, offered, names: () => offered().map(({ name }) => name) };
}

export const callOne = async (server, name, args = {}, user = {}) =>
  (await server.run(calling([name, args]), {}, user)).toolCalls[0];

export async function listening(listener, port = 0) {
  const server = http.createServer(listener);
  await once(server.listen(port, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  cleanUp(stop);
  return { server, stop, port: server.address().port, url: `http://127.0.0.1:${server.address().port}` };
}
