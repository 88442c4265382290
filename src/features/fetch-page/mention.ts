import { domainToUnicode } from "node:url";

/** What may stand before a host that is not the tail of another. */
const START = String.raw`(?<=^|[^\w.@%-]|\\[nrt]|\.\.)(?:www\.)?`;
/** After an address: a fragment, or punctuation and then something that cannot go on with it. */
const END =
  /\/?(?:#|\]\(|[.,;:!?*_~')\]}]*(?:$|[\s"<>`|\\]|(?![\0-\x7f])[\p{P}\p{S}]|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]))/uy;

function endsAt(text: string, index: number): boolean {
  END.lastIndex = index;
  return END.test(text);
}

const escaped = (text: string): string => text.replace(/[.[\]]/g, "\\$&");

function decoded(text: string): string {
  try {
    return decodeURI(text);
  } catch {
    return text;
  }
}

/**
 * Tells whether a text holds this very address, as people and pages write one. The scheme, "www.", a last slash and the
 * fragment do not matter. All else does, the path's letter case too, because any of it could carry data.
 */
export function mentionOf(address: string): (text: string) => boolean {
  const url = new URL(address);
  const hosts = [url.hostname, domainToUnicode(url.hostname) || url.hostname].map((host) =>
    escaped(host.replace(/^www\./, "")),
  );
  const hostPattern = new RegExp(`${START}(?:${hosts.join("|")})${url.port ? `:${url.port}` : "(?::80|:443)?"}`, "gi");
  const rest = url.search ? url.pathname + url.search : url.pathname.replace(/\/$/, "");
  const spellings = [rest, rest.replace(/^\/\?/, "?")].flatMap((each) => [
    each,
    decoded(each),
    each.replaceAll("&", "&amp;"),
  ]);
  const forms = [...new Set(spellings)];
  return (text) => {
    // Parsing respells some addresses, such as those with "/../" or with a host that is one number.
    for (let at = text.indexOf(address); at >= 0; at = text.indexOf(address, at + 1))
      if (endsAt(text, at + address.length)) return true;
    for (const { 0: host, index } of text.matchAll(hostPattern)) {
      const at = index + host.length;
      if (forms.some((form) => text.startsWith(form, at) && endsAt(text, at + form.length))) return true;
    }
    return false;
  };
}
