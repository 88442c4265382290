import { TOOL_NAME } from "../../core/config/definition.ts";
import { type McpServerSettings, prefixOf } from "../../core/config/feature-config.ts";
import { chooseTools, hashedName } from "../../core/config/remote-tools.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { ArgumentReader } from "../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../core/json/json-schema.ts";
import { readerOf, usableSchema } from "../../core/json/remote-schema.ts";
import { toJson } from "../../core/json/to-json.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { challengeIn } from "../../loading/remote/failures.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import { Interrupted } from "../../runtime/calls/tools/invoke.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { handmade } from "../../runtime/calls/tools/toolbox.ts";
import type { Account } from "../sign-in/account.ts";
import type { Connection } from "./connection.ts";
import { valueOfResult } from "./results.ts";
import type { ListedTool } from "./session.ts";

export interface Access {
  connection: Connection;
  /** Knows the tokens that this connection has used. */
  secrets: Secrets;
  account?: Account;
}

const SIGN_IN = "sign_in";

/** Depends on the name alone, so that no other tool can ever come to answer to a pending approval. */
function wireNameOf(server: McpServerSettings, name: string): string {
  const plain = prefixOf(server) + name;
  return TOOL_NAME.test(plain) && !(server.oauth && name === SIGN_IN) ? plain : hashedName(plain, name);
}

function toTool(
  server: McpServerSettings,
  access: Access,
  tool: ListedTool,
  inputSchema: JsonSchema,
): Omit<Tool, "approval"> {
  const { connection, secrets, account } = access;
  const name = wireNameOf(server, tool.name);
  let reader: ArgumentReader | undefined;
  return {
    info: { name, description: (tool.description ?? "").toWellFormed(), inputSchema },
    approvers: server.approvers?.slice(),
    timeoutMs: server.timeout === undefined ? undefined : parseDuration(server.timeout),
    reader: () => (reader ??= readerOf(inputSchema)),
    async execute(args, context, site) {
      try {
        const onProgress = (message: string): void => context.progress(secrets.mask(message));
        const trace = site?.trace();
        const result = await connection.call({ tool, arguments: args, trace, signal: context.signal, onProgress });
        return toJson(await valueOfResult(result, name, context, secrets.mask), secrets.mask);
      } catch (error) {
        const challenge = challengeIn(error);
        if (challenge && account) return account.signIn(challenge);
        throw error instanceof Interrupted ? error : new Error(secrets.mask(messageOf(error)));
      }
    },
  };
}

/** Offered only while the server lists nothing without a sign-in, but kept so that its call can finish after one. */
function signInTool(server: McpServerSettings, connection: Connection, account: Account): Tool {
  const tool = handmade({
    name: prefixOf(server) + SIGN_IN,
    description: `Have the user sign in to ${server.name}. Its tools appear once they have.`,
    idempotent: true,
    execute: async () =>
      connection.challenge || !(await account.grantId())
        ? account.signIn(connection.challenge ?? {})
        : `The user is signed in to ${server.name}.`,
  });
  return { ...tool, isOnDemand: !connection.challenge };
}

/** The server's tools that its lists let through. */
export function toolsOf(server: McpServerSettings, access: Access, warn: (message: string) => void): Tool[] {
  const { connection, account } = access;
  const { listed = [] } = connection;
  const candidates = listed.map((listing) => ({
    listing,
    name: listing.name,
    wireName: wireNameOf(server, listing.name),
    isReadOnly: listing.annotations?.readOnlyHint === true,
  }));
  const { chosen, unmatched } = chooseTools({ approval: server.approvers !== undefined, ...server }, candidates);
  for (const pattern of listed.length ? unmatched : [])
    warn(`"${pattern}" in Agent.yaml matches no tool of this server.`);

  const tools = new Map<string, Tool>();
  for (const { listing: each, approval } of chosen) {
    try {
      const tool = { ...toTool(server, access, each, usableSchema(each.inputSchema)), approval };
      if (tools.has(tool.info.name)) warn(`The tool ${each.name} is left out: another is named ${tool.info.name} too.`);
      else tools.set(tool.info.name, tool);
    } catch (error) {
      warn(`The tool ${each.name} is left out, because its schema is not valid: ${messageOf(error)}.`);
    }
  }
  return [...tools.values(), ...(account ? [signInTool(server, connection, account)] : [])];
}
