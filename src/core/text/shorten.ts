const LONGEST_WORD = 1000;

/** Cuts between words where it can, since half of a secret would no longer be masked. */
export function shorten(text: string, longest: number): string {
  if (text.length <= longest) return text;
  const space = text.lastIndexOf(" ", longest);
  const start = text.slice(0, space > 0 && space >= longest - LONGEST_WORD ? space : longest).toWellFormed();
  return `${start}… [cut from ${text.length} characters]`;
}
