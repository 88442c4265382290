import { isMap, isScalar, LineCounter, parseDocument } from "yaml";
import type { PromptCommand } from "../../core/api/command.ts";
import type { Settings } from "../../core/config/settings.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import { findFrontMatter, lineAt } from "../../core/text/front-matter.ts";
import { unknownProfile } from "../settings/profiles.ts";

type Report = (message: string, line: number) => void;
type Fields = Partial<Pick<PromptCommand, "description" | "usage" | "roles" | "profile">>;

const KEYS = ["description", "usage", "roles", "profile"];
/** Front matter that is not read as such would leave a command open to everyone. */
const STRAY_ROLES = /^[-–—]+[ \t]*\n(?:.+\n){0,9}?roles:/m;
const PLACEHOLDER = /(\\?\{\{ *\p{L}[\p{L}\p{N}_-]*\?? *\}\}|\$ARGUMENTS\b)/u;

function readFields(yaml: string, linesAbove: number, settings: Settings, report: Report): Fields {
  const lineCounter = new LineCounter();
  const { contents, errors } = parseDocument(yaml, { lineCounter, prettyErrors: false, schema: "failsafe" });
  const lineOf = (offset = 0): number => linesAbove + lineCounter.linePos(offset).line;
  const fields: Fields = {};
  if (errors[0] || (contents && !isMap(contents))) {
    const cause = errors[0]?.message ?? 'Each line is "key: value"';
    report(
      `The front matter is not valid YAML: ${cause}. Put quotes around text with ": " or "[".`,
      lineOf(errors[0]?.pos[0]),
    );
    return fields;
  }
  for (const pair of contents?.items ?? []) {
    const [key, line] = [String(pair.key), lineOf(pair.key?.range[0])];
    const text = isScalar(pair.value) ? String(pair.value.value).replace(/\s+/g, " ").trim() : undefined;
    if (!KEYS.includes(key)) {
      report(`"${key}" is not a key of a command.${didYouMean(key, KEYS) || ` Use one of: ${KEYS.join(", ")}.`}`, line);
    } else if (key === "roles") {
      const roles: unknown = pair.value?.toJSON();
      if (Array.isArray(roles) && roles.length && roles.every((role) => role && typeof role === "string"))
        fields.roles = roles;
      else report('"roles" must be a list of one or more names, such as [support].', line);
    } else if (!text) report(`"${key}" must be text. Put quotes around it if it starts with "[".`, line);
    else {
      const problem = key === "profile" && unknownProfile(text, settings);
      if (problem) report(problem, line);
      fields[key as "description" | "usage" | "profile"] = text;
    }
  }
  return fields;
}

/** The placeholders are the arguments, in the order in which they first appear. */
export function parseCommandFile(name: string, text: string, settings: Settings, report: Report): PromptCommand {
  const { fields: yaml, linesAbove, end, isUnclosed } = findFrontMatter(text);
  if (isUnclosed) report('The front matter has no closing "---".', 1);
  else if (!end && STRAY_ROLES.test(text))
    report(
      '"roles" is outside the front matter, which has to start the file with a line "---".',
      lineAt(text, text.search(/^roles:/m)),
    );
  const fields = readFields(yaml, linesAbove, settings, report);
  const body = text.slice(end).trim();
  if (!body) report("The command has no prompt. Write what the model is to be sent.", lineAt(text, end));
  const parameters: PromptCommand["parameters"] = [];
  const pieces = body.split(PLACEHOLDER).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("\\")) return piece.slice(1);
    const parameter = { name: piece.replace(/[{}$? ]/g, "").toLowerCase(), isOptional: /[?$]/.test(piece) };
    if (!parameters.some((each) => each.name === parameter.name)) parameters.push(parameter);
    return { name: parameter.name };
  });
  // Otherwise a single word would go to the optional one, and the required one would be missing.
  parameters.sort((a, b) => Number(a.isOptional) - Number(b.isOptional));
  const words = parameters.map(({ name, isOptional }) => (isOptional ? `[${name}]` : name).toUpperCase());
  return { name, description: "", usage: words.join(" ") || undefined, ...fields, parameters, pieces };
}
