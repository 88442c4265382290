import type { ClientRequest } from "node:http";
import type { Socket } from "node:net";
import tls from "node:tls";
import type { AgentConnectOpts } from "agent-base";
import { HttpsProxyAgent } from "https-proxy-agent";

const OPENING_MS = 30_000;

/** Connects through a proxy. Its base class would wait for ever, and pass off the proxy's refusal as the server's. */
export class Tunnel extends HttpsProxyAgent<string> {
  readonly #certificates: tls.SecureContextOptions;

  /** The certificates are for the server behind the proxy. */
  constructor(proxy: URL, certificates: tls.SecureContextOptions = {}) {
    super(proxy, { keepAlive: true });
    this.#certificates = certificates;
  }

  override connect(request: ClientRequest, given: AgentConnectOpts): Promise<Socket> {
    // A server that has only an address would otherwise be checked against the proxy's name.
    const name = (given.secureEndpoint && given.servername) || (given.host ?? "");
    const checkServerIdentity = (_: string, certificate: tls.PeerCertificate): Error | undefined =>
      tls.checkServerIdentity(name, certificate);
    const options = { checkServerIdentity, ...given, ...this.#certificates } as AgentConnectOpts;
    return new Promise((resolve, reject) => {
      let opened: Socket | undefined;
      let hasFailed = false;
      const fail = (error: Error): void => {
        hasFailed = true;
        clearTimeout(timer);
        opened?.destroy();
        reject(error);
      };
      const blame = (problem: string): void => fail(new Error(`the proxy ${this.proxy.host} ${problem}`));
      const timer = setTimeout(blame, OPENING_MS, "did not answer").unref();
      const handOver = (socket: Socket): void => {
        clearTimeout(timer);
        resolve(socket);
      };
      request.once("proxyConnect", ({ statusCode }) => statusCode === 200 || blame(`answered ${statusCode}`));
      super.connect(request, options).then(
        (socket) => {
          opened = socket;
          if (hasFailed) socket.destroy();
          else if (!given.secureEndpoint) handOver(socket);
          // Node.js 24 drops a socket that has unread bytes when a request gets it, as one may amid its handshake.
          else socket.once("error", fail).once("secureConnect", () => handOver(socket.off("error", fail)));
        },
        ({ message, code }) => blame(`could not be reached (${message || code})`),
      );
    });
  }
}
