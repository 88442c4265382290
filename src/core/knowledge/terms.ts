// Documents and queries become terms in the same way.
import { fold, isAscii, stem, UNSPACED, wordsOf } from "../text/words.ts";
import type { Passage } from "./shard.ts";

const UNSPACED_RUN = new RegExp(`((?:(?=[\\p{L}\\p{N}])[${UNSPACED}]\\p{M}*)+)`, "u");
const CHARACTER = /\P{M}\p{M}*/gu;
const REMEMBERED_STEMS = 200_000;

const stems = new Map<string, string>();

function rememberedStem(word: string): string {
  const known = stems.get(word);
  if (known) return known;
  const found = stem(word);
  if (stems.size >= REMEMBERED_STEMS) stems.clear();
  stems.set(word, found);
  return found;
}

/** With no spaces to go by, each character and each pair of neighbours is a term. */
function gramsOf(run: string): string[] {
  const characters: string[] = run.match(CHARACTER) ?? [];
  return characters.concat(characters.slice(1).map((character, index) => characters[index] + character));
}

export const isUnspaced = (term: string): boolean => UNSPACED_RUN.test(term);

export function termsOf(text: string): string[] {
  const folded = fold(text);
  if (isAscii(folded)) return wordsOf(folded).map(rememberedStem);
  return folded
    .split(UNSPACED_RUN)
    .flatMap((part, index) => (index % 2 ? gramsOf(part) : wordsOf(part).map(rememberedStem)));
}

/** `name` is the document's path or id. A word in a heading counts twice. */
export const termsOfPassage = (name: string, { title = "", sheet = "", heading = "", text }: Passage): string[] =>
  termsOf(`${name.replace(/\.[a-z]+$/i, "")} ${title} ${sheet} ${heading} ${heading} ${text}`);
