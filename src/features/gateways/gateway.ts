import type { CreatePlatform, Platform, PlatformContext, PlatformMemory, Sender } from "../../core/api/platform.ts";
import type { Log, ToolRun } from "../../core/api/run.ts";
import { type BuiltInName, type GatewayConfig, rolesOf } from "../../core/config/gateway-config.ts";
import { fillIn, variablesIn } from "../../core/config/resolve-settings.ts";
import { AgentfoldError, isAgentfoldError, messageOf } from "../../core/errors/error.ts";
import { withFields } from "../../core/system/logger.ts";
import type { Store } from "../../engine/store/store.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { type Caller, callerFrom } from "../../runtime/access/rules.ts";
import { type Origin, sourceOf } from "./delivery.ts";
import { memoryOf } from "./memory.ts";

/** A built-in platform also gets the packages that the project installs for it. */
export type BuiltInPlatform<Options> = (
  options: Options,
  context: PlatformContext & { load<Module>(name: string): Promise<Module>; callsTool: boolean },
) => Platform | Promise<Platform>;

const BUILT_IN: Record<string, () => Promise<{ createPlatform: BuiltInPlatform<never> }>> = {
  slack: () => import("./platforms/slack.ts"),
  telegram: () => import("./platforms/telegram.ts"),
  discord: () => import("./platforms/discord.ts"),
  teams: () => import("./platforms/teams.ts"),
  github: () => import("./platforms/github.ts"),
  whatsapp: () => import("./platforms/whatsapp.ts"),
  twilio: () => import("./platforms/twilio.ts"),
  email: () => import("./platforms/email.ts"),
  webhook: () => import("./platforms/webhook.ts"),
} satisfies Record<BuiltInName, unknown>;

export interface Gateway extends Pick<GatewayConfig, "name" | "whenBusy" | "stream"> {
  platform: Platform;
  /** Set if its file names a tool. */
  call?: Required<ToolRun>;
  memory: PlatformMemory;
  log: Log;
  /** Undefined for a sender who may not talk to the agent. */
  callerOf(sender: Sender, place?: Omit<Origin, "gateway">): Caller | undefined;
  /** The senders that `roles` lists one by one. */
  staff: string[];
}

/** Where and under which name people reach the agent, which its tools must be able to say. */
const PUBLIC_OPTIONS = ["address", "user", "smtpUser", "userName", "phoneNumber", "url"];

/** Not everyone who works on a project has its bots' secrets. With only some of them, the rest were forgotten. */
export function isLeftOff({ options, required, file }: GatewayConfig, setting: FeatureSetting): boolean {
  const { env, log, environment, settings } = setting;
  const isTryingOut = env.AGENTFOLD_DEV || (environment === "development" && settings.model === "mock");
  const variables = variablesIn(required.map((key) => options[key]));
  if (!isTryingOut || !variables.length || variables.some((name) => env[name])) return false;
  log.warn(`${file} is left off. To start it, set ${variables.join(", ")} in .env.`);
  return true;
}

function readOptions(
  { options, required, file }: GatewayConfig,
  { env, secrets }: FeatureSetting,
): Record<string, unknown> {
  const entries = Object.entries(options).map(([key, given]) => {
    const variables = variablesIn(given);
    if (!PUBLIC_OPTIONS.includes(key)) secrets.rememberFilled(given);
    const value = fillIn(given, env, key, file);
    if (required.includes(key) && !String(value).trim()) {
      const message = `${variables.join(", ")} is empty, and ${key} in ${file} needs it. Set it in .env or the environment.`;
      throw new AgentfoldError("missing-variable", message);
    }
    return [key, value];
  });
  return Object.fromEntries(entries);
}

async function openPlatform(
  config: GatewayConfig,
  setting: FeatureSetting,
  context: PlatformContext,
): Promise<Platform> {
  const options = readOptions(config, setting);
  const builtIn = BUILT_IN[config.platform];
  const load = async <Module>(name: string): Promise<Module> => (await setting.wires[name]?.()) as Module;
  if (builtIn)
    return (await builtIn()).createPlatform(options as never, { ...context, load, callsTool: !!config.tool });
  const create = (await setting.modules[config.platform]?.())?.default;
  const platform = typeof create === "function" ? await (create as CreatePlatform)(options, context) : undefined;
  if (typeof platform?.send === "function") return platform;
  throw new Error(`the default export of ${config.platform} must be a function that returns an object with send().`);
}

export async function openGateway(config: GatewayConfig, setting: FeatureSetting): Promise<Gateway> {
  const { name, file, whenBusy, stream, tool } = config;
  const store = setting.store as Store;
  const log = withFields(setting.log, { gateway: name });
  const context = {
    secret: (variable: string) => setting.secrets.get(variable),
    memory: memoryOf(store, "platform", name),
    log,
  };
  const platform = await openPlatform(config, setting, context).catch((error) => {
    throw isAgentfoldError(error)
      ? error
      : new AgentfoldError("invalid-gateway", `${file} cannot start: ${messageOf(error)}`);
  });
  const allow = fillIn(config.allow, setting.env, "allow", file);
  const senders = fillIn(config.roles, setting.env, "roles", file);
  const listed = Object.values(senders).flatMap((entries) => entries.filter((entry) => !/^\*?@/.test(entry)));
  return {
    ...{ name, whenBusy, stream, platform, log },
    call: tool ? { tool, arguments: fillIn(config.arguments ?? {}, setting.env, "arguments", file) } : undefined,
    memory: memoryOf(store, "gateway", name),
    staff: [...new Set(listed.map((entry) => (entry.includes("@") ? entry.toLowerCase() : entry)))],
    callerOf(sender, place) {
      const roles = rolesOf(sender, { allow, roles: senders });
      if (!roles) return undefined;
      const attributes = {
        ...(place && { origin: { gateway: name, ...place } satisfies Origin }),
        ...(sender.handle && { handle: sender.handle }),
      };
      return callerFrom(sourceOf(name), { id: sender.id, name: sender.name, roles, attributes });
    },
  };
}
