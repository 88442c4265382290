// BX Agents' settings as those of Agent.yaml.
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import { parseSettings } from "../compiler/settings/settings-file.ts";
import { STANDARD_ENVIRONMENTS } from "../core/config/settings.ts";
import { Fields, type Note, type Values, withoutUndefined } from "./fields.ts";
import { translateMcpServers } from "./mcp-servers.ts";
import { translateModels } from "./models.ts";
import { withoutSecrets } from "./secrets.ts";

/** What the settings may refer to. */
export interface Surroundings {
  isRoot: boolean;
  subagents: string[];
  /** The root's. */
  profiles: string[];
  /** The root's. */
  environments: string[];
}

const BUILT_IN_TOOLS = new Map([
  ["now@bxai", "current_time"],
  ["httpget@bxai", "fetch_page"],
]);

const DURABLE = "Sessions and approvals are always stored.";
const ADVICE = {
  memory: DURABLE,
  checkpointer: DURABLE,
  usage: "Usage is always recorded.",
  agentapi: "The API is under /api, and needs a token in production. See access.md.",
  security: "Nothing guards the prompt until you write an interceptor. See interceptors.md.",
  middleware: "If it asked for approval, those tools now run unasked until you mark them. See approvals.md.",
  gatewaysession: 'Each gateway has "whenBusy".',
  routines: "To turn on those of agentfold, see schedules.md.",
  embeddings: "For searching documents, see knowledge.md.",
};

export const toYaml = (values: Values): string => stringify(values, { lineWidth: 0, aliasDuplicateObjects: false });

/** By the build's own rules, so that the result builds. */
function isValid(values: Values, note: Note): boolean {
  const { diagnostics } = parseSettings("Agent.yaml", toYaml(values));
  for (const { message } of diagnostics) note(`A setting is left out: ${message}`);
  return !diagnostics.length;
}

function translateTools(fields: Fields): string[] {
  return fields.list("tools").flatMap((entry) => {
    const name = typeof entry === "string" ? entry : undefined;
    const found = BUILT_IN_TOOLS.get(name?.toLowerCase() ?? "");
    if (found) fields.note(`The tool ${name} is now ${found}.`);
    else fields.note(`${name ? `The tool ${name}` : "A tool made in code"} has no counterpart. See built-in-tools.md.`);
    return found ?? [];
  });
}

function translateNotes(fields: Fields): true | undefined {
  const given = fields.take("notes");
  new Fields(given, fields.note, "notes").reportRest();
  return given ? true : undefined;
}

function translateSubagents(fields: Fields, { subagents }: Surroundings): string[] | undefined {
  if (!fields.keys.some((key) => /^subAgents$/i.test(key))) return undefined;
  return fields.list("subAgents").flatMap((entry) => {
    const name = typeof entry === "string" ? entry : undefined;
    const found = subagents.find((each) => each.toLowerCase() === name?.toLowerCase());
    if (!found) fields.note(`"subAgents" has ${name ?? "an agent made in code"}, which is no folder in subagents/.`);
    return found ?? [];
  });
}

function translate(values: Values, surroundings: Surroundings, note: Note): Values {
  const fields = new Fields(values, note);
  const name = fields.text("name");
  const models = translateModels(fields);
  const known = [...Object.keys(models.profiles ?? {}), ...surroundings.profiles];
  for (const key of ["profile", "defaultProfile"].filter(
    (each) => models[each] && !known.includes(`${models[each]}`),
  )) {
    note(`"${key}" names a profile that did not come over, so it is left out.`);
    delete models[key];
  }
  const [tools, servers] = [translateTools(fields), translateMcpServers(fields.list("mcpServers"), note)];
  const draft = withoutUndefined({
    // A subagent is named after its folder.
    name: surroundings.isRoot ? name : undefined,
    description: fields.text("description"),
    instructions: fields.text("instructions"),
    ...models,
    tools: tools.length ? tools : undefined,
    subAgents: translateSubagents(fields, surroundings),
    notes: translateNotes(fields),
    mcpServers: servers,
  });
  fields.reportRest(ADVICE);
  const { mcpServers, ...rest } = withoutSecrets(draft, note) as Values;
  const valid = (mcpServers as Values[]).filter((server) => isValid({ mcpServers: [server] }, note));
  const entries = Object.entries(rest).filter(([key, value]) => isValid({ [key]: value }, note));
  return { ...Object.fromEntries(entries), ...(valid.length > 0 && { mcpServers: valid }) };
}

/** What an environment has to say so that, laid over `settings`, it comes out as `whole`. */
function changesOf(settings: Values, whole: Values): Values {
  const stated = { ...whole };
  for (const [key, nothing] of Object.entries({ tools: [], mcpServers: [], notes: false }))
    if (settings[key]) stated[key] ??= nothing;
  const differs = (key: string): boolean => !isDeepStrictEqual(stated[key], settings[key]);
  // Here, an environment's default profile overrules the choice of model above it.
  const isOverruled = (key: string): boolean => (key === "model" || key === "profile") && differs("defaultProfile");
  return Object.fromEntries(Object.entries(stated).filter(([key]) => differs(key) || isOverruled(key)));
}

/** `environments` holds each environment's settings whole. The result holds only what differs. */
export function translateSettings(
  base: Values,
  environments: Map<string, Values>,
  surroundings: Surroundings,
  note: Note,
): Values {
  const settings = translate(base, surroundings, note);
  const wholes = new Map([...environments].map(([name, values]) => [name, translate(values, surroundings, note)]));
  // An environment cannot take a param away. If one has to, each gets its own.
  const lacksParam = ({ params }: Values): boolean =>
    Object.keys(settings.params ?? {}).some((key) => !Object.hasOwn(params ?? {}, key));
  if ([...wholes.values()].some(lacksParam)) {
    for (const name of [...STANDARD_ENVIRONMENTS, ...surroundings.environments])
      if (!wholes.has(name)) wholes.set(name, { ...settings });
    delete settings.params;
  }
  const overrides = [...wholes].map(([name, whole]) => [name, changesOf(settings, whole)]);
  return overrides.length ? { ...settings, environments: Object.fromEntries(overrides) } : settings;
}
