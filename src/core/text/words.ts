// What counts as the same word, for every search: sessions, knowledge, notes and tools.
// The store keeps digests of these words, so a change here needs a migration that rebuilds its index.
import { stemmer } from "stemmer";

/** The scripts that put no spaces between words, as the inside of a character class. */
export const UNSPACED: string = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u30fc\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;

/** Among few texts, counting cannot tell that these say little. */
export const FILLERS =
  "a an and are as at be by can could do does for from have how i if in is it me my of on or please s that the this to was we what when where which who will with would you your";

/** Accents, the optional vowels of Hebrew and Arabic, and what is invisible inside a word. */
const IGNORED = /[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670]|\u0640|\u00ad|\u200c|\u200d/g;
/** Letters that Unicode does not decompose, but that people type in another way. */
const PLAIN: Record<string, string> = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ", ة: "ه" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]{0,63}/gu;
const ARABIC_ARTICLE = /^[وبف]?ال(?=...)/;

export const isAscii = (text: string): boolean => !/[\u0080-\uffff]/.test(text);

/** Without case and accents. */
export function fold(text: string): string {
  if (isAscii(text)) return text.toLowerCase();
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(IGNORED, "")
    .replace(NOT_PLAIN, (letter) => PLAIN[letter] ?? letter)
    .normalize("NFC");
}

/** A stretch of a script without spaces counts as one word, for each search to split in its own way. */
export const wordsOf = (folded: string): string[] => folded.match(isAscii(folded) ? /[a-z\d]{1,64}/g : WORD) ?? [];

export const stem = (word: string): string =>
  /^[a-z]+$/.test(word) ? stemmer(word) : word.replace(ARABIC_ARTICLE, "");
