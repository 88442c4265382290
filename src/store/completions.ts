// The index holds digests, in which the start of a word cannot be looked up. So a search's last word, which may be half
// typed, is completed from recent text, and the index is asked for those whole words too.

import { fold, wordsOf } from "../core/text/words.ts";
import { withinReach } from "../engine/store/tables.ts";
import type { Reach } from "../runtime/access/rules.ts";
import type { Reader } from "./database.ts";
import { SAID, saidIn } from "./search-terms.ts";

const TITLES = 1000;
const MESSAGES = 500;
const LONGEST_MESSAGE = 16_384;
const MOST_WORDS = 8;

/** The words that begin with the search's last one, in the newest titles and messages within reach. */
export async function completionsOf(db: Reader, search: string, reach: Reach): Promise<string[]> {
  const start = fold(search.split(/\s+/).at(-1) ?? "");
  // An id or a number means only itself.
  if (!/^\p{L}{3,}$/u.test(start)) return [];
  const [condition, ...values] = withinReach(reach);
  const newest = `SELECT key, title FROM sessions WHERE ${condition} AND updated_at > 0 ORDER BY updated_at DESC LIMIT ${TITLES}`;
  const titles = await db.all<{ title: string }>(newest, ...values);
  const messages = await db.all<{ entry: string }>(
    `SELECT entry FROM (${newest}) AS s CROSS JOIN log
      WHERE log.session = s.key AND ${SAID} AND octet_length(entry) < ${LONGEST_MESSAGE} LIMIT ${MESSAGES}`,
    ...values,
  );
  const texts = [...titles.map(({ title }) => title), ...messages.map(({ entry }) => saidIn(JSON.parse(entry)))];
  const words = new Set<string>();
  for (const text of texts.map(fold))
    if (text.includes(start))
      for (const word of wordsOf(text)) if (word !== start && word.startsWith(start)) words.add(word);
  return [...words].slice(0, MOST_WORDS);
}
