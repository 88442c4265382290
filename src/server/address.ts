import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { AgentfoldError } from "../core/errors/error.ts";
import type { Env } from "../core/system/env-file.ts";

export function addressOf({ PORT, HOST }: Env): { port: number; hostname: string } {
  const port = Number(PORT || 8080);
  if (!Number.isInteger(port) || port < 0 || port > 65_535) {
    throw new AgentfoldError("invalid-setting", `The port must be a number from 0 to 65535, not "${PORT}".`);
  }
  return { port, hostname: HOST || "127.0.0.1" };
}

export const portOf = (server: Server): number => (server.address() as AddressInfo).port;

export const urlOf = (server: Server, hostname: string): string =>
  `http://${hostname.includes(":") ? `[${hostname}]` : hostname}:${portOf(server)}`;
