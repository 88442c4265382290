import type { CallToolResult, Tool as ToolListing } from "@modelcontextprotocol/server";
import type { ToolContext } from "../../core/api/tool-context.ts";
import type { Check } from "../../core/config/definition.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { isRecord, type JsonSchema, withObjectRoot } from "../../core/json/json-schema.ts";
import { describeErrors } from "../../core/json/schema-errors.ts";
import { toJson } from "../../core/json/to-json.ts";
import { framesOf } from "../../core/system/logger.ts";
import { callTool } from "../../engine/direct-call.ts";
import type { Host } from "../../engine/host.ts";
import { type Caller, decidersFor, hasAnyRole, isLocal, mayDecide } from "../../runtime/access/rules.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { personalHost } from "../../runtime/runs/personal-host.ts";
import type { StoredFile } from "../../runtime/store/store.ts";
import { askApproval } from "./approval-form.ts";
import { callSessionOf } from "./call-session.ts";
import { contentOf, failed, text } from "./content.ts";
import type { Call } from "./open-calls.ts";

/** The part of an agent that needs no model and no store. */
export type ToolHost = Pick<Host, "toolbox" | "hooks" | "secrets" | "log" | "limits" | "services" | "telemetry"> & {
  dataFolder: string;
  vault?: Host["vault"];
  settings: Pick<Host["settings"], "approvers" | "expose">;
};

export interface Offer {
  listing: ToolListing;
  isFor(caller: Caller): boolean;
  call(given: unknown, call: Call): Promise<CallToolResult>;
}

/** Clients before 2026-07-28 take only an object as structured content. */
function wrapped({ $defs, ...result }: JsonSchema): JsonSchema {
  return { type: "object", properties: { result }, required: ["result"], $defs };
}

/** Each user has a workspace of their own. */
const sessionOf = (caller: Caller): string => (isLocal(caller) ? "direct" : callSessionOf(caller.owner));

/** One of the agent's tools, called with no model and no run. */
/** Such a result needs no schema. */
const isTextOrNothing = (schema: JsonSchema): boolean =>
  schema.anyOf?.every(isTextOrNothing) ??
  (!schema.enum &&
    schema.const === undefined &&
    [schema.type].flat().every((type) => type === "string" || type === "null"));

export class OfferedTool implements Offer {
  readonly listing: ToolListing;
  readonly #host: ToolHost;
  readonly #tool: Tool;
  readonly #isWrapped: boolean;
  #check: Check | undefined;

  constructor(host: ToolHost, tool: Tool) {
    const { name, description, inputSchema } = tool.info;
    // An interceptor may put anything in a result's place, and clients refuse a result that breaks its schema.
    const known: JsonSchema | undefined =
      tool.resultSchema && !host.hooks.has("afterTool") ? JSON.parse(tool.resultSchema) : undefined;
    const result = known && !isTextOrNothing(known) ? known : undefined;
    this.#host = host;
    this.#tool = tool;
    this.#isWrapped = result !== undefined && result.type !== "object";
    this.listing = {
      name,
      description,
      inputSchema: inputSchema.anyOf ? withObjectRoot(inputSchema) : inputSchema,
      outputSchema: result && this.#isWrapped ? wrapped(result) : result,
      annotations: tool.idempotent ? { idempotentHint: true } : undefined,
    } as ToolListing;
  }

  isFor({ user, isMember }: Caller): boolean {
    const { roles, info, hidden } = this.#tool;
    return (
      !hidden && (!roles || hasAnyRole(user, roles)) && (isMember || !!this.#host.settings.expose?.includes(info.name))
    );
  }

  async call(given: unknown, call: Call): Promise<CallToolResult> {
    const host = await personalHost(this.#host, call.caller);
    const { secrets, services } = host;
    const files: StoredFile[] = [];
    let value: unknown;
    try {
      value = await callTool(host, this.#tool, given, {
        services,
        user: call.caller.user,
        sessionId: sessionOf(call.caller),
        onStop: call.onStop,
        onProgress: (message) => call.progress(secrets.mask(String(message))),
        keep: (file) => files.push(file),
        asked: call.place as Arguments | undefined,
        approve: (args, shown) => this.#approve(args, shown, call),
      });
    } catch (error) {
      return failed(secrets.mask(this.#explain(error, call.caller)));
    }
    const result = value ?? null;
    const said = typeof result === "string" ? result : JSON.stringify(result);
    const attached = files.map((file) => contentOf(file, secrets.mask));
    const content = value !== undefined ? [text(said), ...attached] : attached.length ? attached : [text("null")];
    const structuredContent = this.#isWrapped ? { result } : result;
    const check = this.listing.outputSchema && (this.#check ?? (await this.#compileCheck()));
    const misfit = check && !check(structuredContent) && describeErrors(check.errors ?? [], "it");
    if (!misfit) return isRecord(structuredContent) ? { content, structuredContent } : { content };
    const notice = `The call was made, but its result does not fit the tool's return type: ${misfit}. The result follows.`;
    return { content: [text(notice), ...content], isError: true };
  }

  async #compileCheck(): Promise<Check> {
    const { compileCheck } = await import("../../core/json/schema-compiler.ts");
    return (this.#check ??= compileCheck(this.listing.outputSchema as JsonSchema));
  }

  async #approve(args: Arguments, shown: unknown, call: Call): Promise<ToolContext["approval"]> {
    const { settings, secrets, log } = this.#host;
    const { caller } = call;
    const { name } = this.listing;
    const refuse = (why: string): never => {
      throw new AgentfoldError("refused", `${name} was not run. ${why}`);
    };
    if (!mayDecide(caller, decidersFor(caller, this.#tool.approvers ?? settings.approvers)))
      refuse("It needs someone else's approval, which only a run of the agent can wait for.");
    if (!call.canAsk()) refuse("It needs approval, and this client cannot ask for it: it lacks form elicitation.");
    const decision = await askApproval(call, name, toJson(shown, secrets.mask), { subject: name, place: args });
    if (decision) log.info("approval", { tool: name, decision, by: caller.owner });
    if (decision !== "approve") refuse(decision ? "A person rejected the call." : "Nobody approved the call.");
    return { by: toJson(caller.user) as Caller["user"], at: new Date().toISOString() };
  }

  #explain(error: unknown, { isMember }: Caller): string {
    const { log } = this.#host;
    const code = isAgentfoldError(error) ? error.code : undefined;
    const message = messageOf(error);
    const fields = { tool: this.listing.name, at: framesOf(error) };
    if (code === undefined) log.warn("A tool threw.", fields);
    if (code === "interceptor-failed") {
      log.error(message, fields);
      // What a failing hook says can name hosts, files and variables.
      if (!isMember) return "The call failed, and may have taken effect. The server's log has the cause.";
    }
    const mayHaveActed = (code === "tool-timeout" || code === "cancelled") && !this.#tool.idempotent;
    return mayHaveActed ? `${message} It may have taken effect. Check before you repeat it.` : message;
  }
}
