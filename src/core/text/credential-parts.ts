import { unescape as decode } from "node:querystring";

/** Shorter pieces of a path, and values of a query, are names and versions. */
const KEY_IN_URL = /^(?=.*\d)(?=.*[a-z])[^\s.]{24,}$/i;
const NAMES_A_KEY = /key|secret|token|passw|auth|sig|code|credential/i;

/** What an address holds that would let somebody in, as written and as it is sent. */
export function credentialsInUrl(text: string): string[] {
  if (!URL.canParse(text)) return [];
  const { username, password, pathname, searchParams } = new URL(text);
  const basic = Buffer.from(`${decode(username)}:${decode(password)}`).toString("base64");
  return [
    ...(username || password ? [password || username, decode(password || username), basic] : []),
    ...pathname.split("/").filter((piece) => KEY_IN_URL.test(piece)),
    ...[...searchParams]
      .filter(([name, value]) => NAMES_A_KEY.test(name) || KEY_IN_URL.test(value))
      .map(([, value]) => value),
  ];
}

/** The pieces of a value that a server may echo by themselves, such as the token of "Bearer TOKEN". */
export const partsOfCredential = (value: string): string[] => [
  ...(/^(?:Bearer|Basic|Token|Bot|Key|Api-?Key) +(\S+)$/i.exec(value)?.slice(1) ?? []),
  ...credentialsInUrl(value),
];
