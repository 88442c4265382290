/** For a title or a name: every run of white space and control characters becomes one space. */
export const oneLine = (text: string): string => text.toWellFormed().replace(/[\s\p{Cc}]+/gu, " ");
