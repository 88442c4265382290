import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect } from "vitest";
import { CLI } from "../support/process.mjs";
import { cleanUp } from "../support/project.mjs";

const second = {
  Client,
  Stdio: StdioClientTransport,
  Http: StreamableHTTPClientTransport,
  elicit: "elicitation/create",
};

export const MODERN = "SDK 2, 2026-07-28";
const SDKS = {
  [MODERN]: { ...second, options: { versionNegotiation: { mode: { pin: "2026-07-28" } } } },
  "SDK 2, 2025-11-25": second,
  "SDK 1": { Client: OldClient, Stdio: OldStdio, Http: OldHttp, elicit: ElicitRequestSchema },
};
export const CLIENTS = Object.keys(SDKS);

export const APPROVE = { action: "accept", content: { approve: true } };

/**
 * Connects to `url`, or starts `agentfold mcp` in `folder`. Unless `canAsk` is false, the client notes each form in
 * `asked` and answers it with the next of `answers`.
 */
export async function connect(kind, { url, token, folder, name, env, canAsk = true }) {
  const sdk = SDKS[kind];
  const capabilities = canAsk ? { elicitation: {} } : {};
  const client = new sdk.Client({ name: "test", version: "1" }, { capabilities, ...sdk.options });
  const peer = { client, asked: [], answers: [], errors: [], stderr: "" };
  if (canAsk) {
    client.setRequestHandler(sdk.elicit, ({ params }) => {
      peer.asked.push(params.message);
      return peer.answers.shift() ?? { action: "cancel" };
    });
  }
  const args = [CLI, "mcp", ...(name ? [name] : []), "--project", folder];
  const transport = url
    ? new sdk.Http(new URL(url), { requestInit: { headers: token ? { authorization: `Bearer ${token}` } : {} } })
    : new sdk.Stdio({ command: process.execPath, args, env, stderr: "pipe" });
  transport.stderr?.on("data", (text) => (peer.stderr += text));
  await client.connect(transport);
  client.onerror = (error) => peer.errors.push(error.message);
  cleanUp(() => client.close());
  // From here on the client checks each result against its tool's output schema.
  peer.tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  peer.call = (tool, given = {}, options = undefined) => {
    const params = { name: tool, arguments: given };
    return sdk.Client === OldClient ? client.callTool(params, undefined, options) : client.callTool(params, options);
  };
  peer.text = async (...call) => (await peer.call(...call)).content[0].text;
  return peer;
}

export const refusal = (pattern) => ({
  isError: true,
  content: [{ type: "text", text: expect.stringMatching(pattern) }],
});
