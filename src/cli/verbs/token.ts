import { AgentfoldError } from "../../core/errors/error.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import type { TokenRecord, TokenStore } from "../../engine/store/credential-stores.ts";
import { issueToken } from "../../engine/tokens.ts";
import { print, printJson } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { showList, showOutcome } from "../results.ts";
import { withStore } from "../stored.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

type Action = (store: TokenStore, command: Command, words: string[]) => Promise<void>;

const toIso = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : new Date(time).toISOString();

function describe({ name, roles, tenant, createdAt, expiresAt, revokedAt }: TokenRecord): {
  [field: string]: string | string[] | undefined;
} {
  const status = revokedAt ? "revoked" : (expiresAt ?? Infinity) <= Date.now() ? "expired" : "valid";
  return { name, status, roles, tenant, createdAt: toIso(createdAt), expiresAt: toIso(expiresAt) };
}

const ACTIONS: Record<string, Action> = {
  async create(store, command, words) {
    const [name = ""] = expectWords(words, "NAME");
    const [tenant, expires] = [command.flag("tenant"), command.flag("expires")];
    const expiresAt =
      expires === undefined ? undefined : new Date(Date.now() + (parseDuration(expires) ?? Number.NaN)).getTime();
    if (Number.isNaN(expiresAt)) throw usageError(`--expires needs ${DURATION_RULE}.`);
    // An unset shell variable must not turn a tenant's admin into everyone's.
    if (tenant?.trim() === "") throw usageError("--tenant is empty.");
    const roles = (command.flags.get("role") ?? []).flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
    const token = await issueToken(store, { name, roles, tenant, expiresAt });
    if (command.has("json")) printJson({ name, token });
    else print(token);
  },
  async list(store, command, words) {
    expectWords(words);
    const tokens = (await store.list()).map(describe);
    const rows = tokens.map((token) => Object.values(token).map((value) => String(value ?? "") || "-"));
    const headings = ["NAME", "STATUS", "ROLES", "TENANT", "CREATED", "EXPIRES"];
    showList(command, { tokens }, { headings, rows, ifEmpty: "No token has been issued." });
  },
  async revoke(store, command, words) {
    const [name = ""] = expectWords(words, "NAME");
    if (!(await store.revoke(name)))
      throw new AgentfoldError("not-found", `There is no token "${name}" to revoke. See "agentfold token list".`);
    showOutcome(command, { revoked: name }, `Revoked ${name}.`);
  },
};

export const verb: Verb = {
  usage: ["token create NAME [--role ROLE] [--tenant TENANT] [--expires 90d]", "token list", "token revoke NAME"],
  about: "A token is shown once and stored as a hash. From the first one on, the server always asks for a credential.",
  flags: {
    role: { value: "ROLE", help: "Give the holder a role (repeatable)" },
    tenant: { value: "TENANT", help: "The holder's tenant" },
    expires: { value: "DURATION", help: "Default: never" },
    ...JSON_FLAG,
  },
  async run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    await withStore(projectSetupOf(command), (store) => action(store.tokens, command, words));
    return EXIT.done;
  },
};
