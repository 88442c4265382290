import { isRecord } from "../core/json/json-schema.ts";
import { isComputed } from "./boxlang/constant.ts";
import { Fields, type Note, type Values, withoutUndefined } from "./fields.ts";

function nameFrom(label: string, taken: Set<string>): string {
  const stem =
    (label.match(/[A-Za-z][A-Za-z\d]*([-_][A-Za-z\d]+)*/g) ?? []).join("-").slice(0, 28).replace(/[-_]$/, "") ||
    "server";
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}${count}`;
  taken.add(name);
  return name;
}

function readOauth(fields: Fields, path: string): unknown {
  const given = fields.take("oauth");
  if (!isRecord(given)) return given || undefined;
  const oauth = new Fields(given, fields.note, `${path}.oauth`);
  const scopes = oauth.take("scopes");
  const known = withoutUndefined({
    clientId: oauth.text("clientId"),
    clientSecret: oauth.text("clientSecret"),
    scopes: typeof scopes === "string" ? scopes.split(/[\s,]+/) : scopes,
  });
  oauth.reportRest();
  return Object.keys(known).length ? known : true;
}

/** The servers whose tools the agent uses. */
export function translateMcpServers(entries: unknown[], note: Note): Values[] {
  const taken = new Set<string>();
  return entries.flatMap((entry, index) => {
    const path = `mcpServers.${index + 1}`;
    // Whole, because the part that is missing may be the one that limits its tools.
    if (isComputed(entry)) {
      note(`"${path}" is partly computed by code, so it is left out.`);
      return [];
    }
    const fields = new Fields(typeof entry === "string" ? { url: entry } : entry, note, path);
    const [url, prefix, label, timeout] = [
      fields.text("url"),
      fields.text("prefix"),
      fields.text("name"),
      fields.take("timeout"),
    ];
    const name = nameFrom(prefix ?? label ?? (url && URL.canParse(url) ? new URL(url).hostname : ""), taken);
    if (name !== prefix)
      note(`The tools of "${path}" are now named ${name}__<tool>. Change instructions that name them.`);
    const server = withoutUndefined({
      name,
      url,
      ...Object.fromEntries(["command", "cwd", "env", "headers", "token"].map((key) => [key, fields.take(key)])),
      oauth: readOauth(fields, path),
      allow: fields.take("toolFilter"),
      timeout: timeout === undefined ? undefined : `${timeout}ms`,
    });
    const inherits = fields.take("inheritEnv") !== false;
    if (server.command && inherits)
      note(`The program of "${path}" no longer inherits your variables. List those that it needs under "env".`);
    fields.reportRest({ password: 'Send basic authentication in "headers".' });
    return [server];
  });
}
