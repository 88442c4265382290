// Loaded only if a proxy is set.
import http, { type ClientRequest } from "node:http";
import https from "node:https";
import net from "node:net";
import { Agent, type AgentConnectOpts } from "agent-base";
import { HttpProxyAgent } from "http-proxy-agent";
import { getGlobalDispatcher, ProxyAgent, setGlobalDispatcher } from "undici";
import { Tunnel } from "./proxy-tunnel.ts";

type ProxyFor = (url: URL) => URL | undefined;

function oneForEach<Made>(make: (proxy: URL) => Made): (proxy: URL) => Made {
  const made = new Map<string, Made>();
  return (proxy) => made.get(proxy.href) ?? (made.set(proxy.href, make(proxy)).get(proxy.href) as Made);
}

const tunnelTo = oneForEach((proxy) => new Tunnel(proxy));
const relayTo = oneForEach((proxy) => new HttpProxyAgent(proxy, { keepAlive: true }));
// Many proxies open a tunnel only to port 443.
const dispatcherTo = oneForEach((proxy) => new ProxyAgent({ uri: proxy.href, proxyTunnel: false }));

/** Hands each request to its proxy's agent, or to the one that it would have had. */
class Router extends Agent {
  readonly #direct: http.Agent;
  readonly #proxyFor: ProxyFor;

  constructor(direct: http.Agent, protocol: string, proxyFor: ProxyFor) {
    super({ keepAlive: true });
    this.#direct = direct;
    this.#proxyFor = proxyFor;
    this.protocol = protocol;
  }

  connect(_request: ClientRequest, options: AgentConnectOpts): http.Agent {
    if ("socketPath" in options && options.socketPath) return this.#direct;
    const { host = "localhost", port, secureEndpoint } = options;
    const proxy = this.#proxyFor(new URL(`${this.protocol}//${net.isIPv6(host) ? `[${host}]` : host}:${port}`));
    return proxy ? (secureEndpoint ? tunnelTo : relayTo)(proxy) : this.#direct;
  }
}

export function replaceDefaults(proxyFor: ProxyFor): void {
  http.globalAgent = new Router(http.globalAgent, "http:", proxyFor);
  https.globalAgent = new Router(https.globalAgent, "https:", proxyFor) as http.Agent as https.Agent;
  setGlobalDispatcher(
    getGlobalDispatcher().compose((direct) => (options, handler) => {
      const proxy = proxyFor(new URL(options.origin ?? ""));
      return proxy ? dispatcherTo(proxy).dispatch(options, handler) : direct(options, handler);
    }),
  );
}
