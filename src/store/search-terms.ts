// What the full-text index holds in place of text. Any change to the terms needs a migration that rebuilds the index.
const UNSPACED_SCRIPT =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u30fc\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;
const ACCENTS = /[\u0300-\u036f]/g;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}]{0,99}/gu;
/** Indexing blocks the event loop, so one huge message must not take long. */
const INDEXED_CHARACTERS = 250_000;

/** Drops English inflections, so that "ship" finds "ships", "shipped" and "shipping". */
function stem(word: string): string {
  if (!/^[a-z]{4,30}$/.test(word)) return word;
  return word
    .replace(/(?<![su])s$/, "")
    .replace(/(?<=...)(ing|ed|e)$/, "")
    .replace(/(?<=...)y$/, "i")
    .replace(/(?<=..)(.)\1$/, "$1");
}

/** 42 bits, from two multiplicative hashes. */
function digest(word: string): string {
  let [high, low] = [0x811c9dc5, 0x9e3779b9];
  for (let index = 0; index < word.length; index++) {
    const code = word.charCodeAt(index);
    high = Math.imul(high ^ (high >>> 15) ^ code, 0x85ebca6b);
    low = Math.imul(low ^ (low >>> 13) ^ code, 0xc2b2ae35);
  }
  return (high >>> 11).toString(36) + (low >>> 11).toString(36);
}

/**
 * A digest of each word, whatever its case and accents. Scripts without spaces go by character.
 * The words themselves would outlive their session: even with secure-delete, FTS5 keeps the start of the term that
 * once began each page.
 */
export function termsOf(text: string): string {
  const folded = text
    .slice(0, INDEXED_CHARACTERS)
    .normalize("NFKD")
    .toLowerCase()
    .replace(ACCENTS, "")
    .normalize("NFC");
  const words = folded.replace(UNSPACED_SCRIPT, " $& ").match(WORD) ?? [];
  return words.map((word) => digest(stem(word))).join(" ");
}
