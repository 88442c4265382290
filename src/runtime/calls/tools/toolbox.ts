import type { AIToolOptions } from "../../../core/api/annotation.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { User } from "../../../core/api/user.ts";
import { TOOL_NAME, TOOL_NAME_RULE, type ToolInfo } from "../../../core/config/definition.ts";
import { AgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { didYouMean } from "../../../core/errors/suggest.ts";
import { ArgumentReader } from "../../../core/json/argument-reader.ts";
import type { JsonSchema } from "../../../core/json/json-schema.ts";
import { DURATION_RULE, parseDuration } from "../../../core/time/duration.ts";
import { type Caller, hasAnyRole, isInSharedThread } from "../../access/rules.ts";
import type { Secrets } from "../../access/secrets.ts";
import { placesFor, type Tool } from "./tool.ts";

/** A tool made in code, for which no types can be read. */
export interface HandmadeTool extends Omit<AIToolOptions, "background"> {
  name: string;
  description: string;
  inputSchema?: JsonSchema;
  // biome-ignore lint/suspicious/noExplicitAny: the arguments are whatever inputSchema says
  execute(args: any, context: ToolContext): unknown;
}

const HANDMADE_KEYS =
  "name description inputSchema execute approval approvers roles idempotent hidden concurrency timeout".split(" ");

export function handmade(tool: HandmadeTool): Tool {
  const {
    name,
    description,
    inputSchema = { type: "object", properties: {} },
    timeout,
    approvers,
    roles,
    concurrency,
  } = tool;
  const refuse = (problem: string): never => {
    throw new AgentfoldError("invalid-tool", `The tool "${name}" ${problem}.`);
  };
  if (typeof name !== "string" || !TOOL_NAME.test(name)) refuse(`needs a name of ${TOOL_NAME_RULE}`);
  if (typeof tool.execute !== "function") refuse("needs an execute function");
  const stranger = Object.keys(tool).find((key) => !HANDMADE_KEYS.includes(key));
  if (stranger) refuse(`has the unknown option "${stranger}". Use only ${HANDMADE_KEYS.join(", ")}`);
  if ([roles, approvers].some((list) => list !== undefined && !(Array.isArray(list) && list.length)))
    refuse("needs a list of one or more names as roles or approvers");
  if (approvers && tool.approval === false) refuse("has approvers, so its approval cannot be false");
  if (concurrency !== undefined && !(Number.isInteger(concurrency) && concurrency > 0))
    refuse("needs as concurrency a whole number of at least 1");
  let reader: Promise<ArgumentReader> | undefined;
  const compile = async (): Promise<ArgumentReader> => {
    const { compileChecks } = await import("../../../core/json/schema-compiler.ts");
    try {
      return new ArgumentReader(inputSchema, compileChecks(inputSchema));
    } catch (error) {
      return refuse(`has an inputSchema that is not valid: ${messageOf(error)}`);
    }
  };
  return {
    info: { name, description, inputSchema },
    approval: tool.approval ?? approvers !== undefined,
    approvers: approvers && [...approvers],
    roles: roles && [...roles],
    idempotent: tool.idempotent,
    hidden: tool.hidden,
    concurrency,
    places: placesFor({ concurrency }),
    timeoutMs:
      typeof timeout === "string" ? (parseDuration(timeout) ?? refuse(`needs as timeout ${DURATION_RULE}`)) : timeout,
    reader: () => (reader ??= compile()),
    execute: (args, context) => tool.execute(args, context),
  };
}

export interface ToolRequest {
  caller: Caller;
  /** The caller's. */
  secrets: Secrets;
  /** The names that are about to be called, and so are worth waiting for. */
  wanted: string[];
}

export interface ToolSource {
  /**
   * Asked before each step and each round of calls, with the tools so far. It gives the same array for as long as
   * nothing has changed, so that models can cache their wire form. A name that is taken stays with its holder.
   */
  toolsFor(request: ToolRequest, toolbox: Toolbox): Promise<Tool[]> | Tool[];
  /** Set if asking starts and contacts nothing. */
  isLocal?: boolean;
  /** For callers that cannot wait for the tool itself. */
  approversOf?(name: string): readonly string[] | undefined;
}

/** Tools by name. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();
  readonly #offers = new Map<string, ToolInfo[]>();
  readonly #sources: ToolSource[] = [];
  #extensions = new WeakMap<Tool[], Toolbox>();
  #gatingRoles: string[] | undefined;

  addSource(source: ToolSource): void {
    this.#sources.push(source);
  }

  get hasSources(): boolean {
    return this.#sources.length > 0;
  }

  /** These tools, and those that the sources have for one caller now. */
  async completed(request: ToolRequest): Promise<Toolbox> {
    let toolbox: Toolbox = this;
    for (const source of this.#sources) toolbox = toolbox.#with(await source.toolsFor(request, toolbox));
    return toolbox;
  }

  approversOf(name: string): readonly string[] | undefined {
    const tool = this.#tools.get(name);
    return tool ? tool.approvers : this.#sources.map((source) => source.approversOf?.(name)).find(Boolean);
  }

  /** Adds all of the tools or, if a name is taken, none. */
  add(tools: Tool[], inPlaceOf: Tool[] = []): void {
    const replaced = new Set(
      inPlaceOf.filter((tool) => this.#tools.get(tool.info.name) === tool).map(({ info }) => info.name),
    );
    for (const { info } of tools) {
      const holder = this.#tools.get(info.name)?.info;
      if (!holder || replaced.has(info.name)) continue;
      const places = [holder, info].map(({ file }) => file ?? "register()").join(" and ");
      throw new AgentfoldError("duplicate-name", `Two tools are named "${info.name}": in ${places}. Rename one.`);
    }
    for (const name of replaced) this.#tools.delete(name);
    for (const tool of tools) this.#tools.set(tool.info.name, tool);
    this.#changed();
  }

  remove(name: string): boolean {
    this.#changed();
    return this.#tools.delete(name);
  }

  all(): Tool[] {
    return [...this.#tools.values()];
  }

  get(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  /** A tool that is hidden, whose roles the user lacks or that is not on their list does not exist for them. */
  find(name: string, user: User): Tool | undefined {
    const tool = this.findEvenHidden(name, user);
    return tool?.hidden ? undefined : tool;
  }

  /** For calls that the project's own code or an admin makes. */
  findEvenHidden(name: string, user: User): Tool | undefined {
    const tool = this.#tools.get(name);
    // A list says what a guest may ask for. Only the workflows on it can lead to a hidden tool.
    if (user.tools?.includes(name) === false && !tool?.hidden) return undefined;
    if (tool?.isPrivate && isInSharedThread(user)) return undefined;
    return tool?.roles && !hasAnyRole(user, tool.roles) ? undefined : tool;
  }

  /** The same array for all users with the same access, so that models can cache its wire form. */
  offeredTo(user: User): ToolInfo[] {
    this.#gatingRoles ??= [...new Set(this.all().flatMap((tool) => tool.roles ?? []))];
    const roles = this.#gatingRoles.map((role) => Number(hasAnyRole(user, [role]))).join("");
    const access = `${roles} ${isInSharedThread(user)}${user.tools ? ` ${user.tools}` : ""}`;
    let offer = this.#offers.get(access);
    if (!offer) {
      offer = this.all().flatMap(({ info, isOnDemand }) => (!isOnDemand && this.find(info.name, user) ? [info] : []));
      this.#offers.set(access, offer);
    }
    return offer;
  }

  /** What the `callers` have to tell a model of these tools. */
  declarations(callers: readonly ToolInfo[], tools: readonly ToolInfo[]): string[] {
    const find = ({ name }: ToolInfo): Tool | [] => this.get(name) ?? [];
    return callers.flatMap(({ name }) => this.get(name)?.declare?.(tools.flatMap(find)) || []);
  }

  describeUnknown(name: string, user: User): string {
    const names = this.offeredTo(user).map((tool) => tool.name);
    return `There is no tool named "${name}".${didYouMean(name, names)}`;
  }

  #with(tools: Tool[]): Toolbox {
    let extended = tools.length ? this.#extensions.get(tools) : this;
    if (!extended) {
      extended = new Toolbox();
      extended.add([...this.all(), ...tools.filter(({ info }) => !this.#tools.has(info.name))]);
      this.#extensions.set(tools, extended);
    }
    return extended;
  }

  #changed(): void {
    this.#extensions = new WeakMap();
    this.#offers.clear();
    this.#gatingRoles = undefined;
  }
}
