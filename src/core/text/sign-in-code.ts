const AT_START = /^[\s`"'*]*(\d{4})[ -]?(\d{4})(?![\w-])/;

/** The sign-in code that a message starts with. More may follow, such as a mail's signature. */
export const signInCodeIn = (text: string): string | undefined => AT_START.exec(text)?.slice(1).join("-");
