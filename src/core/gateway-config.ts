// What the compiler makes of gateways/*.yaml.

export const BUSY_POLICIES = ["queue", "steer", "interrupt", "decline"] as const;

export interface GatewayConfig {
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
