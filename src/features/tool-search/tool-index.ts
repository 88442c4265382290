import type { SearchOptions } from "minisearch";
import type { ToolInfo } from "../../core/config/definition.ts";
import { mapSchema } from "../../core/json/json-schema.ts";
import { indexOf, LOOSELY, scoreOf, termOf, tokenize, wordsOfQuery } from "../../core/text/ranking.ts";
import { otherWordingsOf } from "./wordings.ts";

/** Below 1, so that one word in every field counts for less than several words of the query. */
const DAMPING = 0.7;
/** A tool that has the query's own word comes before one that only means the same. */
const WEIGHT_OF_OTHER_WORDING = 0.9;
/** Long texts have words such as "create" in passing. */
const AS_OTHER_WORDING: SearchOptions = { fields: ["id", "title"], combineWith: "AND" };

interface Match {
  score: number;
  /** The title's terms that the query has matched. */
  inTitle: Set<string>;
}

function wordsOfArguments({ inputSchema }: ToolInfo): string {
  const words: unknown[] = [];
  mapSchema(inputSchema, (schema) => {
    words.push(schema.description, ...Object.keys(schema.properties ?? {}), ...(schema.enum ?? []));
    return schema;
  });
  return words.join(" ");
}

/** The first line or sentence. */
const titleOf = (description: string): string => description.trim().split(/\n|(?<=\.)\s/, 1)[0] as string;

const termsIn = (text: string): Set<string> => new Set(tokenize(text).flatMap((word) => termOf(word) ?? []));

/** The result gives the names of tools, best first. */
export function indexTools(tools: ToolInfo[]): (query: string) => string[] {
  const texts = tools.map((tool) => ({
    id: tool.name,
    title: titleOf(tool.description),
    description: tool.description,
    arguments: wordsOfArguments(tool),
  }));
  const index = indexOf(texts, ["id", "title", "description", "arguments"]);
  const titleSizes = new Map(texts.map(({ id, title }) => [id, termsIn(title).size || 1]));

  /** A word counts once for each tool, in the wording that fits it best. */
  function addWord(word: string, matches: Map<string, Match>): void {
    const best = new Map<string, number>();
    for (const wording of [word, ...otherWordingsOf(word)]) {
      const [options, weight] = wording === word ? [LOOSELY, 1] : [AS_OTHER_WORDING, WEIGHT_OF_OTHER_WORDING];
      for (const result of index.search(wording, options)) {
        const match = matches.get(result.id) ?? { score: 0, inTitle: new Set() };
        matches.set(result.id, match);
        for (const term of result.terms) if (result.match[term]?.includes("title")) match.inTitle.add(term);
        best.set(result.id, Math.max(best.get(result.id) ?? 0, weight * scoreOf(result) ** DAMPING));
      }
    }
    for (const [id, score] of best) (matches.get(id) as Match).score += score;
  }

  /** "Delete a reference" is all about the query, while "Delete a reference's protection rule" is about something else. */
  const rankOf = (id: string, { score, inTitle }: Match): number =>
    score * (1 + (inTitle.size / (titleSizes.get(id) as number)) ** 2);

  return (query) => {
    const matches = new Map<string, Match>();
    for (const word of new Set(wordsOfQuery(query))) addWord(word, matches);
    return Array.from(matches, ([id, match]) => ({ id, rank: id === query.trim() ? Infinity : rankOf(id, match) }))
      .sort((a, b) => b.rank - a.rank)
      .map(({ id }) => id);
  };
}
