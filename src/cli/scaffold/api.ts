// `add api FILE`: an entry in Agent.yaml, and a copy of the document if it lies outside the project.
import fs from "node:fs";
import path from "node:path";
import { isSeq, parseDocument } from "yaml";
import { ApiDocument, nodeOf, textOf } from "../../compiler/conventions/apis/document.ts";
import { type ReadApi, readApi } from "../../compiler/conventions/apis/read-api.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { isInside, relativePath } from "../../core/system/paths.ts";
import { filesNamed, readTextFile } from "../../core/system/text-file.ts";
import { counted } from "../output.ts";
import { type Files, type Made, schemaComment } from "./files.ts";

/** Words of a file's name or a title that do not say which API it is. */
const SAYS_NOTHING =
  /^(open|openapi|swagger|apis?|rest|docs?|spec\d*|schema|index|main|latest|the|com|io|org|v?\d+|json|ya?ml)$/;

function nameOf(file: string, { root }: ApiDocument): string {
  const wordsOf = (text: string): string[] =>
    (text.toLowerCase().match(/[a-z][a-z\d]*/g) ?? []).filter((word) => !SAYS_NOTHING.test(word));
  const words = [path.basename(file), textOf(nodeOf(root.info).title)].map(wordsOf).find((each) => each.length);
  return (words ?? ["api"]).slice(0, 3).join("-").slice(0, 24).replace(/-$/, "");
}

/** Copies that keep their places among each other, so that their references still hold. */
function copiesOf(document: ApiDocument, name: string): Map<string, string> {
  const files = [...document.files].flatMap(([file, content]) => (content instanceof Error ? [] : [file]));
  let top = path.dirname(files[0] as string);
  while (!files.every((file) => isInside(top, file)) && top !== path.dirname(top)) top = path.dirname(top);
  const placeOf = (file: string): string =>
    files.length > 1 ? `apis/${name}/${relativePath(top, file)}` : `apis/${name}${path.extname(file) || ".yaml"}`;
  return new Map(files.map((file) => [file, placeOf(file)]));
}

/** Keeps the file's comments and order. */
function withEntry(text: string, entry: Record<string, string>): string {
  const settings = parseDocument(text);
  if (settings.errors.length)
    throw new AgentfoldError("cannot-add", 'Agent.yaml is not valid YAML. "agentfold build" shows where.');
  const apis = settings.get("apis");
  if (isSeq(apis) && apis.toJSON().some((api) => nodeOf(api).name === entry.name))
    throw new AgentfoldError(
      "exists",
      `Agent.yaml has an API named ${entry.name} already. To add another, rename its file.`,
    );
  if (isSeq(apis)) apis.add(settings.createNode(entry));
  else settings.set("apis", settings.createNode([entry]));
  return settings.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function read(root: string, file: string): { document: ApiDocument; name: string; api: ReadApi } {
  try {
    if (/^https?:/i.test(file)) throw new Error("it is an address. Download the document, and name the file");
    const document = new ApiDocument(root, path.resolve(file));
    const name = nameOf(file, document);
    return { document, name, api: readApi(document, { name, document: file }) };
  } catch (error) {
    throw new AgentfoldError("cannot-add", `${file} cannot be used: ${messageOf(error).replace(/\.$/, "")}.`);
  }
}

export function makeApi(given: string, root: string): Made {
  // A relative path is tried from where the command was run, and then from the project.
  const found = [given, path.resolve(root, given)].find((each) => fs.existsSync(each)) ?? given;
  const { document, name, api } = read(root, found);
  const file = path.resolve(found);
  const copies = isInside(root, file) ? new Map<string, string>() : copiesOf(document, name);
  const variable = name.toUpperCase().replaceAll("-", "_");
  const needsUrl = api.operations.some(({ server }) => !(server ?? api.server));
  const entry = {
    name,
    document: copies.get(file) ?? relativePath(root, file),
    ...(needsUrl && { baseUrl: `\${env.${variable}_URL}` }),
    token: `\${env.${variable}_TOKEN:}`,
  };
  const files: Files = Object.fromEntries([...copies].map(([from, to]) => [to, readTextFile(from)]));
  const [settingsFile] = filesNamed(root, ["agent.yaml", "agent.yml"]);
  const text = settingsFile ? readTextFile(path.join(root, settingsFile)) : schemaComment("agent", "Agent.yaml");
  const settings = { [settingsFile ?? "Agent.yaml"]: withEntry(text, entry) };
  const simplest = api.operations.find(({ method, inputSchema }) => method === "GET" && !inputSchema.required);
  const variables = [...(needsUrl ? [`${variable}_URL`] : []), `${variable}_TOKEN`].join(" and ");
  return {
    ...(settingsFile ? { files, changes: settings } : { files: { ...files, ...settings } }),
    note: `${name} has ${counted(api.operations.length, "operation")}. To take fewer, list them under "allow". Put ${variables} in .env${needsUrl ? "" : ", if it needs one"}.`,
    next: simplest ? `call ${simplest.name}` : "inspect",
  };
}
