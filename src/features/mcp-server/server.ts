import type { McpServerConfig } from "../../core/config/feature-config.ts";
import { isAgentfoldError } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { framesOf } from "../../core/system/logger.ts";
import { VERSION } from "../../core/system/version.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import { CODES, type Fields, failure, invalidParams, isId, type Message, RpcError } from "./json-rpc.ts";
import { type Offer, OfferedTool, type ToolHost } from "./offered-tool.ts";
import type { CallRequest, Client, OpenCalls } from "./open-calls.ts";
import {
  claimedRevision,
  LEGACY_REVISIONS,
  MODERN_REVISION,
  metaOf,
  modernCapabilities,
  showsForms,
} from "./revisions.ts";
import type { SkillResources } from "./skill-resources.ts";

export interface ServerSetting {
  host: ToolHost;
  /** Needed only to offer the agent or a workflow. */
  engine?: Engine;
  calls: OpenCalls;
  appFolder: string;
}

// What a caller is offered depends on who they are, and changes with the next release.
const UNCACHED = { ttlMs: 0, cacheScope: "private" };

const unknownMethod = (method: string): RpcError =>
  new RpcError(CODES.unknownMethod, `This server has no method "${method.slice(0, 100)}".`);

/** MCP's methods, whatever carries the messages. */
export class McpServer {
  readonly #host: ToolHost;
  readonly #calls: OpenCalls;
  readonly #offers: Map<unknown, Offer>;
  readonly #skills: SkillResources | undefined;
  readonly #identity: { name: string; version: string };
  readonly #about: Fields;

  static async open(config: McpServerConfig, setting: ServerSetting): Promise<McpServer> {
    const { host, engine, appFolder } = setting;
    const tools = config.tools.flatMap((name) => host.toolbox.get(name) ?? []);
    let offers: Offer[] = tools.map((tool) => new OfferedTool(host, tool));
    if (engine && tools.some(({ isWorkflow }) => isWorkflow)) {
      const { resultOffer, workflowOffer } = await import("./workflow-offer.ts");
      offers = offers.map((offer, index) => (tools[index]?.isWorkflow ? workflowOffer(engine, offer) : offer));
      // First, so that a tool of the project's by that name takes its place.
      offers.unshift(
        resultOffer(
          engine,
          offers.filter((_, index) => tools[index]?.isWorkflow),
        ),
      );
    }
    if (config.agent && engine) offers.push((await import("./agent-offer.ts")).agentOffer(engine, config.agent));
    const skills = config.skills.length
      ? new (await import("./skill-resources.ts")).SkillResources(config.skills, appFolder)
      : undefined;
    return new McpServer(config, setting, offers, skills);
  }

  private constructor(config: McpServerConfig, setting: ServerSetting, offers: Offer[], skills?: SkillResources) {
    this.#host = setting.host;
    this.#calls = setting.calls;
    this.#offers = new Map(offers.map((offer) => [offer.listing.name, offer]));
    this.#skills = skills;
    this.#identity = { name: config.name, version: VERSION };
    this.#about = { capabilities: { tools: {}, resources: skills && {} }, instructions: config.instructions };
  }

  /** Resolves to the response, if the message gets one. It never rejects. */
  async receive(message: Message, client: Client): Promise<Message | undefined> {
    const { id, method, params = {} } = message;
    if (method === undefined)
      return void (await this.#calls.answer(client, message).catch((error: unknown) => this.#toRpcError(error)));
    if (!isId(id)) {
      if (method === "notifications/cancelled" && isId(params.requestId)) this.#calls.cancel(client, params.requestId);
      return undefined;
    }
    try {
      const isModern = claimedRevision(message) !== undefined;
      const { progressToken } = metaOf(message);
      const callRequest: CallRequest = {
        client,
        id,
        params,
        isModern,
        progressToken: isId(progressToken) ? progressToken : undefined,
        showsForms: isModern ? showsForms(modernCapabilities(message)) : client.showsForms,
      };
      const answer = () => this.#answer(method, callRequest);
      const { tracing } = this.#host.telemetry;
      const result = await (tracing ? tracing.continuing(metaOf(message), answer) : answer());
      if (!result || !isModern) return result && { id, result };
      const _meta = { "io.modelcontextprotocol/serverInfo": this.#identity };
      return { id, result: { resultType: "complete", ...(method !== "tools/call" && UNCACHED), ...result, _meta } };
    } catch (error) {
      return failure(id, this.#toRpcError(error));
    }
  }

  #answer(method: string, callRequest: CallRequest): object | Promise<object | undefined> {
    const { client, params, isModern } = callRequest;
    if (method === "tools/call") return this.#call(callRequest);
    if (method.endsWith("/list") && params.cursor !== undefined && params.cursor !== null)
      throw invalidParams("This server gave out no cursor: each list is whole.");
    if (method === "tools/list") return { tools: this.#listFor(client.caller) };
    if (method.startsWith("resources/")) return this.#resources(method, callRequest);
    if (isModern && method === "server/discover") return { supportedVersions: [MODERN_REVISION], ...this.#about };
    if (!isModern && method === "ping") return {};
    if (isModern || method !== "initialize") throw unknownMethod(method);
    if (typeof params.protocolVersion !== "string") throw invalidParams('initialize needs "protocolVersion" as text.');
    client.showsForms = showsForms(params.capabilities);
    client.revision = LEGACY_REVISIONS.find((known) => known === params.protocolVersion) ?? LEGACY_REVISIONS[0];
    return { protocolVersion: client.revision, serverInfo: this.#identity, ...this.#about };
  }

  #listFor(caller: Caller): Offer["listing"][] {
    return [...this.#offers.values()].filter((offer) => offer.isFor(caller)).map(({ listing }) => listing);
  }

  #call(callRequest: CallRequest): Promise<object | undefined> {
    const { caller } = callRequest.client;
    const { name } = callRequest.params;
    const given = callRequest.params.arguments ?? {};
    if (typeof name !== "string" || !isRecord(given))
      throw invalidParams('tools/call needs "name" as text and "arguments" as an object.');
    const offer = this.#offers.get(name);
    if (!offer?.isFor(caller)) {
      const asked = name.slice(0, 100);
      const known = this.#listFor(caller).map((listing) => listing.name);
      throw invalidParams(`There is no tool named "${asked}".${didYouMean(asked, known)}`);
    }
    return this.#calls.start(callRequest, (call) => offer.call(given, call));
  }

  async #resources(method: string, { client, params: { uri }, isModern }: CallRequest): Promise<object> {
    if (!this.#skills) throw unknownMethod(method);
    // Skills are part of the prompt, which guests do not see.
    const skills = client.caller.isMember ? this.#skills : undefined;
    if (method === "resources/list") return { resources: skills?.listing ?? [] };
    if (method === "resources/templates/list") return { resourceTemplates: [] };
    if (method !== "resources/read") throw unknownMethod(method);
    if (typeof uri !== "string") throw invalidParams('resources/read needs "uri" as text.');
    const found = await skills?.read(uri, this.#host.secrets.mask);
    if (found) return found;
    const code = isModern ? CODES.invalidParams : CODES.legacyUnknownResource;
    throw new RpcError(code, "There is no such resource. resources/list has them all.", { uri });
  }

  #toRpcError(error: unknown): RpcError {
    if (error instanceof RpcError) return error;
    if (isAgentfoldError(error)) return new RpcError(CODES.refused, error.message, { code: error.code });
    this.#host.log.error("An MCP request failed unexpectedly.", { error, at: framesOf(error) });
    return new RpcError(CODES.internal, "The request failed unexpectedly. The server's log has the cause.");
  }
}
