import pg, { type ClientConfig } from "pg";
import { AgentfoldError } from "../../core/errors/error.ts";
import { type Tls, tlsChoices, tlsSetting } from "./tls.ts";

export interface Address {
  url: string;
  /** For the driver, less `ssl`. */
  config: ClientConfig;
  /** The ways to connect, in the order in which to try them. */
  tls: Tls[];
  schema: string;
  connections: number;
  /** Whether the URL vouches that a pooler on the way gives each connection a session of its own. */
  promisesSessions: boolean;
}

export function parseAddress(url: string): Address {
  const refuse = (problem: string): never => {
    throw new AgentfoldError("invalid-setting", `AGENTFOLD_DATABASE_URL ${problem}.`);
  };
  if (!/^postgres(ql)?:\/\//.test(url)) refuse("must look like postgres://user:password@host/database");
  const [, place, query = ""] = /^([^?]*)(?:\?([^#]*))?/.exec(url) ?? [];
  const options = new URLSearchParams(query);
  const [schema, connections] = [options.get("schema") ?? "agentfold", Number(options.get("connections") ?? 10)];
  const poolMode = options.get("pool_mode") ?? "transaction";
  if (!/^[a-z_][a-z0-9_]{0,49}$/.test(schema)) refuse('needs as "schema" up to 50 small letters, digits and "_"');
  if (!Number.isInteger(connections) || connections < 1) refuse('needs as "connections" a whole number of at least 1');
  if (poolMode !== "transaction" && poolMode !== "session") refuse('needs as "pool_mode" transaction or session');

  // The driver would let any of these replace the whole of `ssl`.
  const connectionString = `${place}?${query
    .split("&")
    .filter((option) => !option.startsWith("ssl"))
    .join("&")}`;
  const config: ClientConfig = {
    connectionString,
    sslnegotiation: tlsSetting(options, "sslnegotiation") as ClientConfig["sslnegotiation"],
    enableChannelBinding: tlsSetting(options, "channel_binding") === "require",
  };
  const isLocalSocket = new pg.Client({ connectionString, sslnegotiation: "postgres" }).host.startsWith("/");
  const tls = isLocalSocket ? [false as const] : tlsChoices(options);
  return { url, config, tls, schema, connections, promisesSessions: poolMode === "session" };
}
