// The exporters make agents of their own, which know no proxy.
import fs from "node:fs";
import type { Agent } from "node:http";
import { proxyFor } from "../core/system/proxy.ts";

export interface ProxyOptions {
  httpAgentOptions(protocol: string): Promise<Agent>;
}

/** `setting` reads a variable of one signal's exporter, such as `ENDPOINT`. */
export function proxyOptions(setting: (name: string) => string | undefined): ProxyOptions | undefined {
  const endpoint = setting("ENDPOINT") ?? "";
  const proxy = URL.canParse(endpoint) && proxyFor(new URL(endpoint));
  if (!proxy) return undefined;
  const read = (name: string): Buffer | undefined => {
    const file = setting(name);
    return file ? fs.readFileSync(file) : undefined;
  };
  return {
    async httpAgentOptions(protocol) {
      if (protocol !== "https:") return process.getBuiltinModule("node:http").globalAgent;
      const { Tunnel } = await import("../core/system/proxy-tunnel.ts");
      return new Tunnel(proxy, { ca: read("CERTIFICATE"), cert: read("CLIENT_CERTIFICATE"), key: read("CLIENT_KEY") });
    },
  };
}
