import * as z from "zod/mini";
import { AgentfoldError } from "../core/errors/error.ts";
import { notFound } from "../core/errors/refusals.ts";
import { checkSecretName, setSecret } from "../engine/set-secret.ts";
import { AGENT } from "../engine/vault/vault.ts";
import { type Caller, isOperator } from "../runtime/access/rules.ts";
import { type Route, route } from "./route.ts";

const query = z.strictObject({ scope: z.optional(z.enum(["user", "agent"])) });

function ownerOf(caller: Caller, scope: string | undefined): string {
  if (scope !== "agent") return caller.owner;
  if (caller.isConfined) {
    const message = 'A server with credentials shares these secrets. Use "agentfold vault", or a token.';
    throw new AgentfoldError("forbidden", message);
  }
  if (isOperator(caller)) return AGENT;
  throw new AgentfoldError("forbidden", "The agent's secrets serve every tenant, so they need an admin of none.");
}

export const VAULT_ROUTES: Route[] = [
  route({
    method: "GET",
    path: "/api/vault",
    summary: "The names of your secrets and sign-ins, or of the agent's secrets. No route gives a value.",
    query,
    replies: { 200: ["Credentials"] },
    handle: async ({ engine: { host }, caller, query }) => ({
      json: {
        credentials: await host.vault.list(ownerOf(caller, query.scope)),
        userSecrets: host.settings.userSecrets ?? [],
      },
    }),
  }),
  route({
    method: "PUT",
    path: "/api/vault/:id",
    summary: "Store a secret of yours, or of the agent's.",
    query,
    body: z.strictObject({ value: z.string() }),
    replies: { 204: [] },
    async handle({ engine: { host }, caller, id, query, body }) {
      const owner = ownerOf(caller, query.scope);
      checkSecretName(id);
      // A user's value wins, so whoever could set API_URL could have API_KEY sent anywhere.
      if (!isOperator(caller) && !host.settings.userSecrets?.includes(id))
        throw new AgentfoldError("forbidden", 'Users may set only the names under "userSecrets" in Agent.yaml.');
      await setSecret(host.vault, owner, id, body.value);
      host.log.info("secret set", { name: id, scope: query.scope ?? "user", by: caller.owner });
      return { status: 204 };
    },
  }),
  route({
    method: "DELETE",
    path: "/api/vault/:id",
    summary: "Delete a secret or sign-in of yours, or a secret of the agent's.",
    query,
    replies: { 204: [] },
    async handle({ engine: { host }, caller, id, query }) {
      if (!(await host.vault.delete(ownerOf(caller, query.scope), id))) throw notFound("credential");
      host.log.info("secret deleted", { name: id, scope: query.scope ?? "user", by: caller.owner });
      return { status: 204 };
    },
  }),
];
