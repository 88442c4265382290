// The checks that reach out, and so run only on request.
import type { ProjectSetup } from "../../compiler/build/project-setup.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { type McpServerSettings, prefixOf } from "../../core/config/feature-config.ts";
import { createLog } from "../../core/system/logger.ts";
import { loadAbilities } from "../../loading/feature.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import type { Secrets } from "../../runtime/access/secrets.ts";
import type { Model } from "../../runtime/model/model.ts";
import { openVault } from "../open-vault.ts";
import { counted } from "../output.ts";
import { doubtful, type Finding, faulty, fine } from "./finding.ts";

const PATIENCE_MS = 30_000;

/** Asks for one word, and hangs up when the answer begins. */
export async function callModel(model: Model): Promise<Finding> {
  const name = `${model.provider}/${model.name}`;
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort("late"), PATIENCE_MS);
  const startedAt = performance.now();
  try {
    await model.generate({
      instructions: "Answer in one word.",
      messages: [{ role: "user", text: "Ready?" }],
      tools: [],
      forbidCalls: false,
      signal: stop.signal,
      readFile: async () => new Uint8Array(),
      onDelta: () => stop.abort("answered"),
    });
  } catch (error) {
    const cause = stop.signal.reason === "late" ? `No answer in ${PATIENCE_MS / 1000} s.` : error;
    const fix = "Check the provider's baseUrl, your account there, and that this machine can reach it.";
    if (stop.signal.reason !== "answered") return faulty("provider", cause, fix, `${name}: `);
  } finally {
    clearTimeout(timer);
  }
  return fine("provider", `${name} answered in ${Math.round(performance.now() - startedAt)} ms.`);
}

/** Connects to one server as a run would. The client never throws, so its log says what went wrong. */
export async function callMcpServer(
  setup: ProjectSetup,
  agent: AgentDefinition,
  client: AgentDefinition["features"][number],
  server: McpServerSettings,
  secrets: Secrets,
): Promise<Finding> {
  const { env, dataFolder } = setup;
  const logged: { level: string; message: string; reason?: string }[] = [];
  const log = createLog("warn", secrets.mask, (line) => logged.push(JSON.parse(line)));
  const alone = { ...agent, tools: [], features: [client], settings: { ...agent.settings, mcpServers: [server] } };
  const { vault, closeVault } = await openVault(setup, alone);
  const own = (await vault?.secretsOf(LOCAL.owner, secrets)) ?? secrets;
  const { toolbox, close } = await loadAbilities(alone, { env, secrets, dataFolder, log, vault });
  const completed = await toolbox
    .completed({ caller: LOCAL, secrets: own, wanted: [] })
    .finally(close)
    .finally(closeVault);
  const tools = completed.offeredTo(LOCAL.user).map(({ name }) => name);
  const said = logged.map(({ message, reason }) => reason ?? message).join(" ");
  if (!tools.length && said) {
    const fix = server.command
      ? `Run "${server.command.join(" ")}" yourself to see why, or raise its connectTimeout.`
      : "Check its url and credentials, and that this machine can reach it.";
    return faulty("mcp", said, fix, `${server.name}: `);
  }
  if (said)
    return doubtful("mcp", `${server.name}: ${said}`, "Leave such tools out with deny, or tell the server's maker.");
  if (tools.includes(`${prefixOf(server)}sign_in`))
    return fine("mcp", `${server.name} answers, and asks each user to sign in.`);
  if (!tools.length)
    return doubtful("mcp", `${server.name} offers no tools.`, "Check its allow and deny lists, and its credentials.");
  return fine("mcp", `${server.name} offers ${counted(tools.length, "tool")}.`);
}
