// Documents and queries become terms in the same way.
import { stemmer } from "stemmer";

const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u30fc\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const UNSPACED_RUN = new RegExp(`((?:(?=[\\p{L}\\p{N}])[${UNSPACED}]\\p{M}*)+)`, "u");
const CHARACTER = /\P{M}\p{M}*/gu;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]{0,63}/gu;
/** Accents, the optional vowels of Hebrew and Arabic, and what is invisible inside a word. */
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670]|\u0640|\u00ad|\u200c|\u200d/g;
/** Letters that Unicode does not decompose, but that people type in another way. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", ة: "ه" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
const ARABIC_ARTICLE = /^[وبف]?ال(?=...)/;
const REMEMBERED_STEMS = 200_000;

const stems = new Map<string, string>();

function stem(word: string): string {
  const known = stems.get(word);
  if (known) return known;
  const found = /^[a-z]+$/.test(word) ? stemmer(word) : word.replace(ARABIC_ARTICLE, "");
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
  if (!/[\u0080-\uffff]/.test(text)) return (text.toLowerCase().match(/[a-z\d]{1,64}/g) ?? []).map(stem);
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter)
    .normalize("NFC")
    .split(UNSPACED_RUN)
    .flatMap((part, index) => (index % 2 ? gramsOf(part) : (part.match(WORD) ?? []).map(stem)));
}
