import type { ApiSettings, ApisConfig, CompiledApi } from "../../core/config/api-config.ts";
import type { AgentDefinition } from "../../core/config/definition.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import type { Env } from "../../core/system/env-file.ts";
import { isWebAddress } from "../../core/text/links.ts";
import { reasonOf } from "../../loading/remote/failures.ts";
import { isLoopback } from "../../server/gate.ts";
import { counted } from "../output.ts";
import { doubtful, type Finding, faulty, fine } from "./finding.ts";

const PATIENCE_MS = 15_000;

/** Any answer will do. No operation is known to be harmless, so the request names none and has no credential. */
async function reach(name: string, { origin }: URL): Promise<Finding> {
  try {
    await fetch(origin, { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) });
    return fine("api", `${name} answers at ${origin}.`);
  } catch (error) {
    return faulty(
      "api",
      reasonOf(error),
      "Check its baseUrl, and that this machine can reach it.",
      `${name} at ${origin}: `,
    );
  }
}

async function checkApi(api: ApiSettings, compiled: CompiledApi, connects: boolean): Promise<Finding[]> {
  const { name, baseUrl, token, credential, oauth, headers } = api;
  const offers = `${name} offers ${counted(compiled.count, "operation")}`;
  const address = baseUrl?.trim() || compiled.server;
  if (address === undefined && baseUrl === undefined) return [fine("api", `${offers}.`)];
  if (!address || !isWebAddress(address))
    return [
      faulty("api", `The baseUrl of ${name} is no http:// or https:// address.`, "Correct the variable that it names."),
    ];
  const url = new URL(address);
  const hasCredential = !!(token || credential || oauth || headers || url.search || url.password);
  const findings = [fine("api", `${offers} at ${url.origin}.`)];
  if (compiled.asksForCredential && !hasCredential)
    findings.push(
      doubtful("api", `${name} needs a credential, and has none.`, 'Set its "token", "credential" or "oauth".'),
    );
  if (hasCredential && url.protocol === "http:" && !isLoopback(url.hostname))
    findings.push(
      doubtful("api", `${name} is sent its credential without encryption.`, "Give it a baseUrl with https://."),
    );
  return connects ? [...findings, await reach(name, url)] : findings;
}

export async function checkApis(
  { settings, features }: AgentDefinition,
  env: Env,
  connects: boolean,
): Promise<Finding[]> {
  const config = features.find(({ name }) => name === "apis")?.config as ApisConfig | undefined;
  const checks = (config?.apis ?? []).map((compiled, index) => {
    try {
      return checkApi(fillIn(settings.apis?.[index] as ApiSettings, env, "apis"), compiled, connects);
    } catch {
      // The check of the variables reports it.
      return [];
    }
  });
  return (await Promise.all(checks)).flat();
}
