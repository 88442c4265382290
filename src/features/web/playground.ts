import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { PlaygroundTool, Trial } from "../../core/api/playground.ts";
import type { ToolContext } from "../../core/api/tool-context.ts";
import { delegationToolOf } from "../../core/config/definition.ts";
import { AgentfoldError, isAgentfoldError } from "../../core/errors/error.ts";
import { notFound } from "../../core/errors/refusals.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { toJson } from "../../core/json/to-json.ts";
import { callTool } from "../../engine/direct-call.ts";
import type { Host } from "../../engine/host.ts";
import { type Caller, decidersFor, mayDecide } from "../../runtime/access/rules.ts";
import { shortHash } from "../../runtime/model/fingerprint.ts";
import { hostOf } from "../../runtime/runs/host.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import { describeThrown, problemsOfEach } from "../../server/builder/describe-failure.ts";
import { forAdmins } from "../../server/builder/for-admins.ts";
import type { Behaviour } from "../../server/route.ts";

const MOST_PROGRESS = 100;
const replies = { 200: ["application/json"] };
const JsonObject = z.record(z.string(), z.unknown());

/** The host with the caller's secrets, and with the tools that MCP servers have for them. */
async function hostFor(agent: Host, caller: Caller, wanted: string[]): Promise<Host> {
  const host = await personalHost(agent, caller);
  return { ...host, toolbox: await host.toolbox.completed({ caller, secrets: host.secrets, wanted }) };
}

export const tools: Behaviour = forAdmins({
  replies,
  async handle({ engine: { host: root }, caller }) {
    const ofAgent = async (agent: Host): Promise<PlaygroundTool[]> => {
      const { toolbox } = await hostFor(agent, caller, []);
      const hidden = toolbox.all().flatMap(({ info, hidden }) => (hidden ? [info] : []));
      return [...toolbox.offeredTo(caller.user), ...hidden]
        .filter(({ provider }) => !provider)
        .filter(({ name, file }) => file || !(name.startsWith(delegationToolOf("")) || name === "ask_user"))
        .map(({ name, description, inputSchema }) => {
          return { name, description, inputSchema, agent: agent.id, roles: toolbox.get(name)?.roles };
        });
    };
    return { json: { tools: (await Promise.all([root, ...root.subagents.values()].map(ofAgent))).flat() } };
  },
});

export const call: Behaviour = forAdmins({
  body: z.strictObject({
    agent: z.optional(z.string()),
    arguments: z.optional(JsonObject),
    roles: z.optional(z.array(z.string())),
    approved: z.optional(JsonObject),
  }),
  replies,
  async handle({ engine, caller: admin, id: name, body, request }) {
    const agent = hostOf(engine.host, body.agent);
    if (!agent) throw notFound("agent");
    // An admin has every role, so any list of them is less.
    const user = { ...admin.user, roles: body.roles ?? admin.user.roles };
    const caller = { ...admin, user };
    const host = await hostFor(agent, caller, [name]);
    const { toolbox, secrets, settings, services, log } = host;
    const tool = toolbox.findEvenHidden(name, user);
    if (!tool) throw new AgentfoldError("not-found", toolbox.describeUnknown(name, user));
    const trial: Trial = { status: "ok", duration: 0, progress: [], files: [] };
    if (tool.isWorkflow) {
      const input = { tool: name, arguments: body.arguments };
      const { id: runId } = await engine.runs.submit(caller, { input, agent: body.agent, isTrusted: true });
      log.info("playground", { tool: name, agent: host.id, by: admin.owner, runId });
      return { json: { ...trial, status: "started", runId } satisfies Trial };
    }

    async function approve(args: Arguments, parsed: unknown): Promise<ToolContext["approval"]> {
      if (!mayDecide(admin, decidersFor(caller, tool?.approvers ?? settings.approvers))) {
        const message = `${name} needs someone else's approval, which only a run can wait for. Ask for it in a chat.`;
        throw new AgentfoldError("refused", message);
      }
      const shown = JSON.parse(JSON.stringify(toJson(args, secrets.mask)));
      // A hook may rewrite them differently the second time, and only what was seen is approved.
      if (!isDeepStrictEqual(shown, body.approved)) {
        trial.arguments = shown;
        if (parsed !== args) trial.parsedArguments = toJson(parsed, secrets.mask);
        throw new AgentfoldError("refused", `${name} needs approval.`);
      }
      log.info("approval", { tool: name, decision: "approve", by: admin.owner });
      return { by: admin.user, at: new Date().toISOString() };
    }

    const startedAt = Date.now();
    try {
      const value = await callTool({ ...host, dataFolder: engine.dataFolder }, tool, body.arguments ?? {}, {
        user,
        services,
        approve,
        sessionId: `playground-${shortHash(admin.owner)}`,
        onStop: request.onLeave,
        onProgress: (message) => {
          if (trial.progress.push(secrets.mask(String(message))) > MOST_PROGRESS) trial.progress.shift();
        },
        keep: ({ name, mediaType, data }) =>
          trial.files.push({ name, mediaType, data: Buffer.from(data).toString("base64") }),
      });
      trial.result = value ?? null;
    } catch (error) {
      const code = isAgentfoldError(error) && error.code;
      trial.status = trial.arguments ? "needs-approval" : code === "refused" ? "refused" : "error";
      const problems = code === "invalid-arguments" ? await problemsOfEach(tool.info.inputSchema, body.arguments) : [];
      trial.result = secrets.mask(
        problems.length > 1
          ? `Invalid arguments for ${name}:\n${problems.join("\n")}`
          : describeThrown(error, secrets.mask),
      );
      // A hook that withholds a result withholds its files.
      trial.files = [];
    }
    trial.duration = Date.now() - startedAt;
    log.info("playground", { tool: name, agent: host.id, by: admin.owner, status: trial.status });
    return { json: trial };
  },
});
