import type { Env } from "../core/system/env-file.ts";
import { type Command, type Flag, usageError } from "./verb.ts";

export const ADDRESS_FLAGS: Record<string, Flag> = {
  port: { value: "N", help: "Default: PORT, then 8080" },
  host: { value: "HOST", help: "Default: HOST, then 127.0.0.1. Another address needs a token." },
};

/** The flags as the variables that they override. */
export function addressVariables(command: Command): Env {
  const [port, host] = [command.flag("port"), command.flag("host")];
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) <= 65_535))
    throw usageError("--port needs a number from 0 to 65535.");
  return { ...(port && { PORT: port }), ...(host && { HOST: host }) };
}
