import * as z from "zod";
import { HEX_COLOR } from "../../core/api/ui.ts";
import { GUEST_LIMITS, isOrigin } from "../../core/api/widget.ts";
import { ALLOWED_HOST_RULE, parseAllowedHost } from "../../core/config/allowed-host.ts";
import { MOST_TOOLS } from "../../core/config/feature-config.ts";
import { PROVIDER_NAMES } from "../../core/config/providers.ts";
import { CONTAINER_ENGINES, SANDBOX_TYPES } from "../../core/config/sandbox-config.ts";
import { DEFAULT_COUNTS, DEFAULT_DURATIONS } from "../../core/config/settings.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import { ProviderTools } from "./provider-tools-schema.ts";
import { Api, McpServer } from "./remote-schema.ts";
import { checked, fixedDuration, group, names, secretName, setOf, text, url } from "./schema-parts.ts";

const orEnv = <Type extends z.ZodType>(type: Type, rule: string): z.ZodType =>
  z.union([type, z.string().regex(/\$\{env\./, `must be ${rule}, with no quotes`)], `must be ${rule}`);

const atLeast = (least: number): z.ZodInt => z.int().min(least, `must be at least ${least}`);
const number = orEnv(z.number(), "a number");
const count = orEnv(z.int().positive("must be at least 1"), "a whole number of at least 1");
const amount = orEnv(z.number().nonnegative("must be at least 0"), "a number of at least 0");
const duration = checked((value) => parseDuration(value) !== undefined, DURATION_RULE);
const origin = checked(
  (value) => URL.canParse(value) && new URL(value).origin === value,
  'an origin such as "https://app.example.com"',
);

const mapKeys = (defaults: object, typeOf: (key: string) => z.ZodType): z.ZodRawShape =>
  Object.fromEntries(Object.keys(defaults).map((key) => [key, typeOf(key)]));

const Provider = group({
  type: z.enum(PROVIDER_NAMES).describe("Needed unless the provider's name is a built-in one."),
  package: z
    .string()
    .regex(/^(@[\w.-]+\/)?\w[\w.-]*$/, 'must be the name of a package, such as "@ai-sdk/cohere"')
    .describe("An AI SDK provider package that the project has installed."),
  module: text.describe("A file whose default export is an AI SDK model or provider."),
  settings: z
    .record(z.string(), z.unknown())
    .describe("More for the function that creates an installed package's provider."),
  awsProfile: text.describe("Bedrock signs in with this profile."),
  entra: z.boolean().describe("Azure signs in with Microsoft Entra ID, and not with a key."),
  baseUrl: url,
  apiKeyEnv: z.string().describe("The name of the variable that holds the key."),
  headers: z.record(z.string().regex(/^[\w-]+$/), z.string()),
  options: z.record(z.string(), z.unknown()).describe("Request fields that only this provider knows."),
})
  .refine(
    (provider) => setOf(provider, "type", "package", "module").length < 2,
    'takes only one of "type", "package" and "module"',
  )
  .refine(
    (provider) => setOf(provider, "apiKeyEnv", "awsProfile", "entra").length < 2,
    'takes only one of "apiKeyEnv", "awsProfile" and "entra"',
  )
  .refine(
    (provider) => !provider.module || !setOf(provider, "baseUrl", "apiKeyEnv", "headers", "settings").length,
    'has a module, so it takes no "baseUrl", "apiKeyEnv", "headers" or "settings". Set those in the module',
  );

const builtIn = (own: z.ZodRawShape = {}): z.ZodType =>
  group({
    approval: z.boolean(),
    approvers: names.min(1),
    roles: names.min(1),
    timeout: fixedDuration,
    ...own,
  }).refine(
    ({ approval, approvers }) => !approvers || approval !== false,
    "has approvers, so approval cannot be false",
  );

const BUILT_IN_TOOLS = {
  run_command: builtIn(),
  run_skill_script: builtIn(),
  fetch_page: builtIn({
    allow: z
      .array(checked((value) => !!parseAllowedHost(value), ALLOWED_HOST_RULE))
      .describe("What may be fetched with no approval, and although it is not public."),
    maxBytes: atLeast(1),
    maxRedirects: atLeast(0),
  }),
  read_file: builtIn(),
  write_file: builtIn(),
  search_files: builtIn(),
  current_time: builtIn(),
  ask_user: builtIn(),
  search_sessions: builtIn(),
  hand_over: builtIn({
    to: names.min(1, "must name at least one role").describe("The roles of staff. Admins always count as staff."),
    timeout: fixedDuration.describe("How long a user waits for staff before the agent goes on. The default is 30m."),
  }),
  run_code: builtIn({
    tools: names.min(1).describe("The tools that programs may call, with * for any text. The default is all."),
    memoryBytes: atLeast(8 * 1024 ** 2).max(2 * 1024 ** 3, "must be at most 2147483648"),
    maxCalls: atLeast(1),
  }),
};

const Sandbox = group({
  type: z.enum(SANDBOX_TYPES).describe('The default is "custom" if there is a sandbox.ts, and otherwise "bubblewrap".'),
  network: z.boolean(),
  image: checked((value) => /^\w\S*$/.test(value), 'the name of an image, such as "python:3.13-slim"'),
  engine: z.enum(CONTAINER_ENGINES).describe("The default is the first that works."),
  folders: z
    .array(checked((value) => value.startsWith("/"), 'a full path, such as "/opt/venv"'))
    .describe("More folders that bubblewrap shows, read-only. The bin/ of each is on the PATH."),
  memoryBytes: atLeast(32 * 1024 ** 2),
  diskBytes: atLeast(1024 ** 2).describe("What a command may leave in the workspace."),
  processes: atLeast(8).describe("Threads count too."),
  concurrency: atLeast(1).describe("How many commands a server runs at once."),
});

const color = checked((value) => HEX_COLOR.test(value), 'a colour in quotes, such as "#4f46e5"');

const Ui = group({
  title: text.describe("Defaults to the agent's name."),
  logo: text.describe("An SVG, PNG, JPEG or WebP file in the project."),
  colors: group({ accent: color, darkAccent: color }),
  greeting: text,
  prompts: names.max(8, "must hold at most 8 prompts").describe("Suggested first messages."),
  show: group({ tools: z.boolean(), reasoning: z.boolean(), sources: z.boolean() }).describe(
    "What the page draws for users who are not admins.",
  ),
  signInFor: checked((value) => !!parseDuration(value), DURATION_RULE).describe("How long a browser stays signed in."),
});

const Widget = z.strictObject({
  origins: z
    .array(checked(isOrigin, 'an origin such as "https://shop.example.com", with no path and no *'))
    .min(1, "must list at least one origin")
    .describe("The sites that may show the chat."),
  guests: group({
    tools: names.describe("The only tools that exist for guests, in subagents too."),
    commands: names.describe("The only slash commands that they have."),
    addressHeader: text.describe("The header in which a CDN names the visitor's address."),
    ...mapKeys(GUEST_LIMITS, () => count),
  })
    .optional()
    .describe("Lets anonymous visitors chat."),
});

const Params = group({
  temperature: number,
  topP: number,
  topK: count,
  maxOutputTokens: count,
  presencePenalty: number,
  frequencyPenalty: number,
  seed: number,
  stopSequences: names,
  reasoning: z.enum(["none", "minimal", "low", "medium", "high", "xhigh"]),
});

const MODEL = {
  model: text.describe('provider/model, or "mock".'),
  fallback: z
    .array(
      z.union(
        [text, z.strictObject({ model: text, params: Params.optional() })],
        'must be provider/model, or have "model" and "params"',
      ),
    )
    .describe("Models to try, in order, when the model fails."),
  params: Params,
  contextWindow: count.describe("In tokens. A session that comes near it is compacted."),
};

const SETTINGS = {
  name: text.describe("Defaults to the folder's name."),
  description: z.string(),
  instructions: text.describe("The system prompt. instructions.md wins over it."),
  ...MODEL,
  profiles: z
    .record(
      z.string().regex(/^[\w-]{1,64}$/),
      z.strictObject({
        ...group({ ...MODEL, description: z.string(), roles: names.min(1) }).shape,
        model: MODEL.model,
      }),
    )
    .describe("Named model settings that a user can switch between."),
  profile: text.describe("The profile that this agent starts with, in place of a model."),
  defaultProfile: text.describe("The profile of every agent that names neither a model nor a profile."),
  providers: z.record(z.string(), Provider),
  prices: z
    .record(
      z.string(),
      z.strictObject({ input: amount, output: amount, cacheRead: amount.optional(), cacheWrite: amount.optional() }),
    )
    .describe("For a million tokens, by model."),
  limits: group({
    ...mapKeys(DEFAULT_COUNTS, (key) => (/^(cost|retries|queued)/.test(key) ? amount : count)),
    ...mapKeys(DEFAULT_DURATIONS, () => duration),
  }),
  tools: z.array(z.enum(Object.keys(BUILT_IN_TOOLS))).describe("The built-in tools to turn on."),
  toolOptions: group({
    search_tools: group({
      threshold: z
        .int()
        .min(0)
        .max(MOST_TOOLS, `must be at most ${MOST_TOOLS}`)
        .describe("With more tools than this, the model searches for them."),
      pinned: names.max(4, "must name at most 4 tools").describe("The tools that are offered without a search."),
    }),
    search_knowledge: group({ embedding: text.describe("provider/model. With it, the ranking is hybrid.") }),
    ...BUILT_IN_TOOLS,
  }),
  sandbox: Sandbox.describe("Where run_command and run_skill_script run."),
  providerTools: ProviderTools,
  extensions: z
    .array(
      z.string().regex(/^(@[\w~-][\w.~-]*\/)?\w[\w.~-]*$/, "must be the name of a package, with no version or path"),
    )
    .describe("Installed packages whose tools, skills and interceptors this agent gets."),
  subAgents: names.describe(
    "In a subagent: the siblings that it may delegate to. At the top: the only subagents it gets.",
  ),
  knowledge: z
    .union(
      [
        group({
          access: z
            .record(text, names.min(1, "must name at least one role"))
            .describe("By a pattern of paths under knowledge/, the roles that may find those documents."),
        }),
        z.literal(true),
      ],
      'must be true, or a map with "access"',
    )
    .describe("Who may find which documents. With true, documents can be added even with no knowledge/ folder."),
  notes: z.boolean().describe("Lets the agent remember things about each user across sessions."),
  routines: z
    .union(
      [
        group({
          perUser: atLeast(1).max(1000, "must be at most 1000"),
          minInterval: fixedDuration,
          pauseAfterFailures: atLeast(1),
          trustFor: fixedDuration.describe("How long a JWT's or host app's user may stay away before theirs pause."),
          keepRoles: z.boolean().describe("Lets such a user's routines have the roles of their latest message."),
          approval: z.boolean(),
          roles: names.min(1),
        }),
        z.literal([true, false]),
      ],
      "must be true, false or a map of limits",
    )
    .describe("Lets users ask for work that is done later, once or regularly."),
  mcpServers: z
    .array(McpServer)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "names a server twice")
    .describe("MCP servers whose tools the agent gets, as <server>__<tool>."),
  apis: z
    .array(Api)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "names an API twice")
    .describe("OpenAPI documents whose operations the agent gets, as <api>__<operation>."),
  userSecrets: z.array(secretName).describe("The secrets for which users may store a value of their own."),
  approvers: names.min(1).describe("The roles that decide approvals, for tools that name none."),
  expose: names.describe("The tools whose arguments and results guests may see."),
  auth: z
    .strictObject({
      issuer: text,
      audience: text,
      jwksUrl: url.optional(),
      clientId: text.optional().describe("With it, the web app signs users in at the issuer."),
      clientSecret: z.string().optional(),
      scopes: names.optional(),
      claims: group({ id: text, tenant: text, name: text, roles: text, attributes: names }).optional(),
    })
    .describe("Accepts JWTs from an OpenID Connect provider."),
  ui: z
    .union([Ui, z.literal(false)], "must be a group of settings, or false")
    .describe("The web app, or false for none."),
  widget: Widget.describe("The chat on other sites."),
  cors: z.array(origin).describe("The origins whose pages may call the server."),
};

export const SettingsFile: z.ZodObject = group({
  ...SETTINGS,
  environments: z.record(z.string(), group(SETTINGS).nullable()).describe("Settings that differ by environment."),
});

/** For editors, and for finding the keys that are valid at a place. */
export const settingsJsonSchema = (shape: z.ZodObject = SettingsFile): object =>
  z.toJSONSchema(shape, { io: "input", target: "draft-7" });
