// What the compiler makes of gateways/*.yaml.
import type { Sender } from "../api/platform.ts";
import type { ToolRun } from "../api/run.ts";

export const BUSY_POLICIES = ["queue", "steer", "interrupt", "decline"] as const;

export type BuiltInName =
  "slack" | "telegram" | "discord" | "teams" | "github" | "whatsapp" | "twilio" | "email" | "webhook";

/** With a `tool`, each request is a call of it, and `arguments` are those that no sender may give. */
export interface GatewayConfig extends Partial<ToolRun> {
  name: string;
  file: string;
  /** A built-in platform's name, or the path of the project's module. */
  platform: string;
  allow: "anyone" | string[];
  /** Senders by role. */
  roles: Record<string, string[]>;
  whenBusy: (typeof BUSY_POLICIES)[number];
  stream: boolean;
  /** The platform's own settings, with their variables not yet filled in. */
  options: Record<string, unknown>;
  /** The options that must have a value at start. */
  required: string[];
}

export interface GatewaysConfig {
  gateways: GatewayConfig[];
}

/** `*@example.com` stands for every address of that domain. */
function lists(entries: string[], { id, handle }: Sender): boolean {
  const isAddress = id.indexOf("@") > 0;
  return entries.some((entry) => {
    if (entry.startsWith("*@")) return id.toLowerCase().endsWith(entry.slice(1).toLowerCase());
    return (
      entry === id || [handle, isAddress ? id : undefined].some((name) => name?.toLowerCase() === entry.toLowerCase())
    );
  });
}

/** Undefined for a sender who may not talk to the agent. */
export function rolesOf(
  sender: Sender,
  { allow, roles }: Pick<GatewayConfig, "allow" | "roles">,
): string[] | undefined {
  const held = Object.keys(roles).filter((role) => lists(roles[role] ?? [], sender));
  return allow === "anyone" || held.length || lists(allow, sender) ? held : undefined;
}
