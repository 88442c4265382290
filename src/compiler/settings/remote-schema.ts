// The entries of `mcpServers` and `apis`.
import * as z from "zod";
import { hasEnvReference } from "../../core/config/settings.ts";
import { fixedDuration, group, names, secretName, setOf, text, url } from "./schema-parts.ts";

const OAUTH = {
  clientId: text,
  clientSecret: text,
  scopes: names,
  anyBrowser: z.boolean().describe("A sign-in link also works in a browser that is not signed in to the agent."),
};

/** `pattern` is what may stand in a list of tools. */
const remote = (own: z.ZodRawShape, required: z.ZodRawShape, pattern: z.ZodType): z.ZodObject =>
  group({
    ...own,
    headers: z.record(z.string().regex(/^[\w-]+$/), z.string()),
    token: text.describe("One token for everyone."),
    credential: secretName.describe("The secret to send as the token: the user's, else the agent's."),
    allow: z.array(pattern).min(1).describe('The only tools to take. "*" stands for any text.'),
    deny: z.array(pattern),
    roles: names.min(1),
    approval: z.union(
      [z.boolean(), z.literal("writes"), z.array(pattern).min(1)],
      'must be true, false, "writes" or a list of tools',
    ),
    approvers: names.min(1),
    timeout: fixedDuration,
  })
    .extend({
      name: z
        .string()
        .regex(
          /^(?=.{1,32}$)[A-Za-z]([-_]?[A-Za-z0-9])*$/,
          'must be up to 32 letters and digits, with single "-" or "_" between them',
        ),
      ...required,
    })
    .refine(
      (given) => setOf(given, "token", "credential", "oauth").length < 2,
      'takes only one of "token", "credential" and "oauth"',
    )
    .refine(
      (given: Record<string, unknown>) => !given.approvers || given.approval !== false,
      "has approvers, so approval cannot be false",
    );

const SIGNS_IN = "Each user signs in with their own account.";

export const McpServer: z.ZodType<{ name?: unknown }> = remote(
  {
    command: names.min(1).describe("The program and its arguments, for a server on standard input and output."),
    cwd: text.describe("Where the command runs. Defaults to the agent's folder."),
    env: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])),
    url,
    oauth: z.union([z.boolean(), group(OAUTH)]).describe(SIGNS_IN),
    connectTimeout: fixedDuration.describe("How long a turn waits for the server to start."),
  },
  {},
  text,
)
  .refine((server) => setOf(server, "command", "url").length === 1, 'needs either "command" or "url"')
  .refine((server) => !server.url || !setOf(server, "cwd", "env").length, 'has a url, so it takes no "cwd" or "env"')
  .refine(
    (server) => !server.command || !setOf(server, "headers", "token", "credential", "oauth").length,
    'has a command, so it takes no "headers", "token", "credential" or "oauth". Pass secrets in "env"',
  );

const readAtBuild = text.refine(
  (value) => !hasEnvReference(value),
  "is read by the build, so it cannot hold a variable",
);

export const Api: z.ZodType<{ name?: unknown }> = remote(
  {
    baseUrl: url.describe("Where requests go. Defaults to the document's server."),
    oauth: z
      .union([z.boolean(), group({ ...OAUTH, authorizationUrl: url, tokenUrl: url })])
      .refine(
        (oauth) => !oauth || "clientId" in Object(oauth),
        'needs a "clientId", which you get by registering the agent with the API',
      )
      .describe(SIGNS_IN),
  },
  {
    document: readAtBuild
      .refine(
        (value) => !/^https?:/i.test(value),
        "must be a file, since a build downloads nothing. Save the document under apis/",
      )
      .describe("OpenAPI 3 or Swagger 2.0, as JSON or YAML, from the agent's folder."),
  },
  readAtBuild,
);
