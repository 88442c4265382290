// libpq's rules for `sslmode` and its files. node-postgres has others, under which a URL that psql takes would fail.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type { ConnectionOptions } from "node:tls";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";

/** How to connect: in the clear, or with these options. */
export type Tls = false | ConnectionOptions;

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
/** What node-postgres's own `ssl` and `sslmode` stand for. */
const DRIVER_MODES: Record<string, string> = {
  true: "verify-full",
  1: "verify-full",
  false: "disable",
  0: "disable",
  "no-verify": "require",
};
const DEFAULT_FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
};

const refusal = (problem: string): AgentfoldError =>
  new AgentfoldError("invalid-setting", `AGENTFOLD_DATABASE_URL ${problem}.`);

export const tlsSetting = (options: URLSearchParams, name: string): string | undefined =>
  options.get(name) || process.env[`PG${name.replace("_", "").toUpperCase()}`] || undefined;

function readFile(options: URLSearchParams, name: keyof typeof DEFAULT_FILES): string | undefined {
  const named = tlsSetting(options, name);
  try {
    return fs.readFileSync(named ?? path.join(os.homedir(), ".postgresql", DEFAULT_FILES[name]), "utf8");
  } catch (error) {
    if (named) throw refusal(`needs as "${name}" a file that can be read: ${messageOf(error)}`);
    return undefined;
  }
}

/** The ways to connect, in the order in which to try them. */
export function tlsChoices(options: URLSearchParams): Tls[] {
  const trustsSystem = tlsSetting(options, "sslrootcert") === "system";
  const impliesTls =
    trustsSystem || options.has("sslrootcert") || options.has("sslcert") || options.get("sslnegotiation") === "direct";
  const given =
    options.get("sslmode") || options.get("ssl") || process.env.PGSSLMODE || (impliesTls ? "verify-full" : "prefer");
  const mode = DRIVER_MODES[given] ?? given;
  if (!MODES.includes(mode)) throw refusal(`needs as "sslmode" one of ${MODES.join(", ")}`);
  if (mode === "disable") return [false];

  const ca = trustsSystem ? undefined : readFile(options, "sslrootcert");
  const cert = readFile(options, "sslcert");
  // The driver cannot insist on channel binding, so the certificate has to prove who the server is.
  const mustProve = mode.startsWith("verify") || trustsSystem || tlsSetting(options, "channel_binding") === "require";
  const tls: ConnectionOptions = {
    ca,
    crl: ca && readFile(options, "sslcrl"),
    cert,
    key: cert && readFile(options, "sslkey"),
    passphrase: options.get("sslpassword") ?? undefined,
    rejectUnauthorized: mustProve || !!ca,
    // A public authority signs for anyone, so with those only the name proves anything.
    ...(ca && mode !== "verify-full" && { checkServerIdentity: () => undefined }),
  };
  if (mustProve || mode === "require") return [tls];
  return mode === "allow" ? [false, tls] : [tls, false];
}

/** What to do about a failure to connect, if it is the certificate's. */
export function tlsAdvice(error: unknown): string {
  const code = String(Object(error).code);
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID")
    return " Connect by a name that the certificate holds, or use sslmode=verify-ca with sslrootcert.";
  return /CERT|SIGNATURE|ISSUER/.test(code)
    ? " Add sslrootcert=FILE to the URL, or set PGSSLROOTCERT, with the certificate of the authority that signed the server's."
    : "";
}
