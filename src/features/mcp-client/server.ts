import { type McpServerSettings, prefixOf } from "../../core/config/feature-config.ts";
import { messageOf } from "../../core/errors/error.ts";
import { withFields, withMask } from "../../core/system/logger.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { resolveRemote } from "../../loading/remote/settings.ts";
import { hasAnyRole } from "../../runtime/access/rules.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { handmade, type ToolRequest } from "../../runtime/calls/tools/toolbox.ts";
import { Connection } from "./connection.ts";
import { placeCommand } from "./place.ts";
import type { ListedTool, Target } from "./session.ts";
import type { Access } from "./tools.ts";

export const NO_TOOLS: Tool[] = [];

const CONNECT_TIMEOUT = "10s";
const IDLE_MS = 5 * 60_000;

/** One connection with the tools that go through it: everyone's, or those of one credential. */
interface Line extends Access {
  idle?: NodeJS.Timeout;
  built?: { from: ListedTool[] | undefined; needsSignIn: boolean; tools: Tool[] };
}

/** One entry of `mcpServers`. Nothing is loaded or started until a run needs its tools. */
export class McpServer {
  readonly #given: McpServerSettings;
  readonly #base: string;
  readonly #setting: FeatureSetting;
  readonly #lines = new Map<string, Line>();
  readonly #warned = new Set<string>();
  #settings: McpServerSettings | undefined;
  #isClosed = false;

  constructor(given: McpServerSettings, base: string, setting: FeatureSetting) {
    this.#given = given;
    this.#base = base;
    this.#setting = setting;
  }

  get settings(): McpServerSettings {
    const given = this.#given;
    return (this.#settings ??= resolveRemote(given, given.url, this.#setting, "mcpServers"));
  }

  owns(name: string): boolean {
    return name.startsWith(prefixOf(this.#given));
  }

  /** Never rejects: a server's trouble is not the agent's. */
  async toolsFor(request: ToolRequest): Promise<Tool[]> {
    const wanted = request.wanted.filter((name) => this.owns(name));
    const lacking = (tools: Tool[]): string[] => wanted.filter((name) => !tools.some(({ info }) => info.name === name));
    try {
      const { roles } = this.settings;
      if (roles && !hasAnyRole(request.caller.user, roles)) return NO_TOOLS;
      const line = await this.#lineFor(request);
      await line.connection.refresh(lacking(line.built?.tools ?? []).length > 0);
      const tools = await this.#toolsOf(line);
      const problem = line.connection.problem;
      return problem && lacking(tools).length ? [...tools, ...failing(lacking(tools), problem)] : tools;
    } catch (error) {
      this.#warn(messageOf(error));
      return failing(lacking([]), messageOf(error));
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#lines.keys()].map((key) => this.#drop(key)));
  }

  async #lineFor({ caller, secrets: callers }: ToolRequest): Promise<Line> {
    const { settings } = this;
    const oauth = settings.oauth ? await import("./authority.ts") : undefined;
    const secrets = this.#setting.secrets.beneath(new Map());
    const account = oauth?.accountAt(settings, caller, secrets, this.#setting);
    const token = settings.credential ? callers.find(settings.credential) : settings.token;
    // A new sign-in may be to another account, which must not inherit the old one's session or tools.
    const key = account ? `${caller.owner} ${await account.grantId()}` : (token ?? "");
    if (this.#isClosed) throw new Error("The agent has been closed.");
    let line = this.#lines.get(key);
    if (!line) {
      if (token) secrets.remember(token);
      const { command, cwd } = placeCommand(settings, this.#setting.folder, this.#base);
      const target: Target = {
        settings: { ...settings, command },
        token,
        fetch: account?.fetch,
        cwd,
        log: withMask(withFields(this.#setting.log, { server: settings.name }), secrets.mask),
      };
      const patience = parseDuration(settings.connectTimeout ?? CONNECT_TIMEOUT) as number;
      const connection = new Connection(target, patience);
      const dropIfIdle = (): unknown => (connection.isBusy ? idle?.refresh() : this.#drop(key));
      const idle = account || settings.credential ? setTimeout(dropIfIdle, IDLE_MS).unref() : undefined;
      line = { connection, secrets, account, idle };
      this.#lines.set(key, line);
    }
    line.idle?.refresh();
    return line;
  }

  async #toolsOf(line: Line): Promise<Tool[]> {
    const isCurrent = (): boolean =>
      line.built?.from === line.connection.listed && line.built?.needsSignIn === !!line.connection.challenge;
    if (!isCurrent()) {
      const { toolsOf } = await import("./tools.ts");
      const { listed, challenge } = line.connection;
      const warn = (message: string): void => this.#warn(message);
      if (!isCurrent())
        line.built = { from: listed, needsSignIn: !!challenge, tools: toolsOf(this.settings, line, warn) };
    }
    return line.built?.tools ?? NO_TOOLS;
  }

  async #drop(key: string): Promise<void> {
    const line = this.#lines.get(key);
    this.#lines.delete(key);
    clearTimeout(line?.idle);
    await line?.connection.close();
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#setting.log.warn(message, { server: this.#given.name });
    this.#warned.add(message);
  }
}

/** Stand-ins, so that a call is told what is wrong with its server and not that its tool does not exist. */
export const failing = (names: string[], problem: string): Tool[] =>
  [...new Set(names)].map((name) => ({
    ...handmade({ name: "unavailable", description: "", execute: () => Promise.reject(new Error(problem)) }),
    info: { name, description: "", inputSchema: { type: "object" } },
    isOnDemand: true,
  }));
