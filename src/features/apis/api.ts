import type { ToolContext } from "../../core/api/tool-context.ts";
import type { ApiSettings, CompiledApi, Operation } from "../../core/config/api-config.ts";
import { limitsOf, variablesIn } from "../../core/config/resolve-settings.ts";
import type { Limits } from "../../core/config/settings.ts";
import { messageOf } from "../../core/errors/error.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { isWebAddress } from "../../core/text/links.ts";
import type { FeatureSetting } from "../../loading/feature.ts";
import { challengeIn } from "../../loading/remote/failures.ts";
import { resolveRemote } from "../../loading/remote/settings.ts";
import { LOCAL } from "../../runtime/access/rules.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import { Interrupted } from "../../runtime/calls/tools/invoke.ts";
import { toResult } from "../../runtime/calls/tools/result.ts";
import { withNextPage } from "./paging.ts";
import { requestFor } from "./request.ts";
import { readResponse } from "./response.ts";
import { send } from "./send.ts";

/** One entry of `apis`, from its first call on. */
export class Api {
  readonly #settings: ApiSettings;
  readonly #compiled: CompiledApi;
  readonly #setting: FeatureSetting;
  readonly #limits: Limits;
  /** The variables that its credentials name, and that are empty or not set. */
  readonly #unset: string[];

  constructor(given: ApiSettings, compiled: CompiledApi, setting: FeatureSetting) {
    this.#settings = resolveRemote(given, given.baseUrl, setting, "apis");
    this.#unset = variablesIn([given.token, given.headers]).filter((name) => !setting.env[name]?.trim());
    this.#compiled = compiled;
    this.#setting = setting;
    this.#limits = limitsOf(setting.settings, setting.env);
  }

  async call(operation: Operation, args: Arguments, context: ToolContext, site?: CallSite): Promise<unknown> {
    const settings = this.#settings;
    const { retries, resultBytes } = this.#limits;
    const secrets = this.#setting.secrets.beneath(new Map());
    const { mask } = secrets;
    const account = settings.oauth
      ? (await import("./authority.ts")).accountAt(
          settings,
          this.#compiled,
          site?.run.caller ?? LOCAL,
          secrets,
          this.#setting,
        )
      : undefined;
    // Many APIs answer a stranger with less, or with 404, and never ask for a sign-in.
    if (account && !(await account.grantId())) return account.signIn({});
    try {
      const token = (settings.credential ? context.secret(settings.credential) : settings.token)?.trim();
      const sender = { base: this.#baseOf(operation), headers: settings.headers, token, secrets };
      const request = await requestFor(operation, args, sender, context);
      const { signal } = context;
      const response = await send(request, { name: settings.name, fetch: account?.fetch ?? fetch, retries, signal });
      const reading = { context, mask, mostBytes: resultBytes, unset: this.#unset };
      const value = await readResponse(response, operation, reading);
      return toResult(withNextPage(value, response.headers, request.url, operation, args), resultBytes, mask);
    } catch (error) {
      const challenge = challengeIn(error);
      if (challenge && account) return account.signIn(challenge);
      const message = mask(messageOf(error));
      throw error instanceof Interrupted ? new Interrupted(error.code, message) : new Error(message);
    }
  }

  /** With `baseUrl`, no request goes to a server of the document's, so a staging token never reaches production. */
  #baseOf({ server }: Operation): URL {
    const { name, baseUrl } = this.#settings;
    const base = baseUrl?.trim() || (server ?? this.#compiled.server ?? "");
    if (isWebAddress(base)) return new URL(base);
    throw new Error(`The baseUrl of ${name} must start with http:// or https://. Check the variable that it names.`);
  }
}
