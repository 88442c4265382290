import fs from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import type { ApiSettings, ApisConfig, CompiledApi } from "../../../core/config/api-config.ts";
import { type Diagnostic, errorIn, warningIn } from "../../../core/errors/diagnostic.ts";
import { isAgentfoldError, messageOf } from "../../../core/errors/error.ts";
import { relativePath } from "../../../core/system/paths.ts";
import { hashFile, sha256 } from "../../project/hash.ts";
import { Cache } from "../cache.ts";
import type { AgentInput, Convention } from "../convention.ts";
import type { ReadApi } from "./read-api.ts";

const MOST_WARNINGS = 20;

/** What a document gave, kept so that an edit elsewhere in the project does not read it again. */
interface Entry extends Omit<ReadApi, "operations" | "results"> {
  tools: string[];
  /** Whether each operation has a server, of its own or of the document's. */
  hasServers: boolean;
  /** The hash of each file that was looked for. */
  sources: Record<string, string>;
  /** The hashes of what the app gets. */
  outputs: CompiledApi["files"];
}

const hashOrNothing = (file: string): string =>
  fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? hashFile(file).hash : "";

async function entryFor(api: ApiSettings, root: string, file: string, cache: Cache): Promise<Entry> {
  const place = cache.place(file, hashOrNothing(file), JSON.stringify(api));
  const known = cache.readJson<Entry>(place);
  const isCurrent = ({ sources, outputs }: Entry): boolean =>
    Object.entries(sources).every(([source, hash]) => hashOrNothing(source) === hash) &&
    Object.values(outputs).every((hash) => cache.claim(cache.place(hash), hash));
  if (known && isCurrent(known)) return known;

  const [{ ApiDocument }, { readApi }] = await Promise.all([import("./document.ts"), import("./read-api.ts")]);
  const document = new ApiDocument(root, file);
  const { operations, results, ...rest } = readApi(document, api);
  const store = (value: unknown): string => {
    const bytes = gzipSync(JSON.stringify(value), { level: 1 });
    const hash = sha256(bytes);
    cache.write(cache.place(hash), bytes);
    return hash;
  };
  const entry: Entry = {
    ...rest,
    tools: operations.map(({ name }) => name),
    hasServers: operations.every(({ server }) => server ?? rest.server),
    sources: Object.fromEntries([...document.files.keys()].map((source) => [source, hashOrNothing(source)])),
    outputs: { operations: store(operations), results: store(results) },
  };
  cache.write(place, JSON.stringify(entry));
  return entry;
}

/** What the settings have to add, because the document does not say it. */
function lacksOf({ name, baseUrl, oauth }: ApiSettings, { hasServers, signIn }: Entry): string[] {
  const urls = { ...signIn, ...oauth };
  const lacksSignIn = oauth && !urls.openIdConnectUrl && !(urls.authorizationUrl && urls.tokenUrl);
  return [
    ...(baseUrl || hasServers
      ? []
      : [`The document of ${name} names no server with a whole address. Set its "baseUrl".`]),
    ...(lacksSignIn
      ? [
          `The document of ${name} does not say where users sign in. Set "authorizationUrl" and "tokenUrl" under its "oauth".`,
        ]
      : []),
  ];
}

function diagnosticsOf(api: ApiSettings, entry: Entry, document: string, agent: AgentInput): Diagnostic[] {
  const { warnings, unmatched } = entry;
  const key = ["apis", agent.settings.apis?.indexOf(api) ?? 0];
  const more = warnings.length - MOST_WARNINGS;
  const told = more > 1 ? [...warnings.slice(0, MOST_WARNINGS), `${more} more operations are left out.`] : warnings;
  return [
    ...lacksOf(api, entry).map((message) => agent.problem("invalid-setting", message, ...key)),
    ...unmatched.map((each) => agent.warning("unknown-tool", `"${each}" matches no operation of ${api.name}.`, ...key)),
    ...told.map((message) => warningIn(document, "unusable-operation", message)),
  ];
}

export const compile: Convention = async (_files, agent) => {
  const { project, inputs } = agent;
  const { apis = [] } = agent.settings;
  const { root, base } = project;
  const cache = new Cache(project, "apis");
  const config: ApisConfig = { apis: [] };
  const copies = new Map<string, string>();
  const tools: string[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const api of apis) {
    const file = path.resolve(root, base, api.document);
    const document = relativePath(root, file);
    inputs.add(file);
    try {
      const entry = await entryFor(api, root, file, cache);
      for (const source of Object.keys(entry.sources)) inputs.add(source);
      const { server, asksForCredential, signIn, outputs } = entry;
      // Named by content, so that a server which starts during a build never reads one build's file for another's.
      const copied = (hash: string): string => {
        const name = `apis/${hash.slice(0, 16)}.json.gz`;
        copies.set(name, cache.place(hash));
        return name;
      };
      const files = { operations: copied(outputs.operations), results: copied(outputs.results) };
      config.apis.push({
        name: api.name,
        document,
        files,
        count: entry.tools.length,
        server,
        asksForCredential,
        signIn,
      });
      tools.push(...entry.tools);
      diagnostics.push(...diagnosticsOf(api, entry, document, agent));
    } catch (error) {
      if (isAgentfoldError(error) && error.code === "cannot-write") throw error;
      const message = `The document of ${api.name} cannot be used: ${messageOf(error).replace(/\.$/, "")}.`;
      diagnostics.push(errorIn(document, "invalid-document", message));
    }
  }
  cache.prune();
  return { name: "apis", config: apis.length ? config : undefined, copies, tools, isSearched: true, diagnostics };
};
