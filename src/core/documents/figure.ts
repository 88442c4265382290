/** A number, a date, a code or the like: it has a digit and no letter. */
export const isFigure = (text: string): boolean => /^[^\p{L}\d]*\d\P{L}*$/u.test(text);
