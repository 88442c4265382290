import { passagesOf } from "../../core/documents/passages.ts";
import type { Hit, View } from "../../core/knowledge/hits.ts";
import { rankByWords } from "../../core/knowledge/ranking.ts";
import { ShardWriter } from "../../core/knowledge/shard-writer.ts";
import { termsOf } from "../../core/knowledge/terms.ts";
import { pacer } from "../../core/system/pacer.ts";
import type { Exchange } from "./exchanges.ts";

/** Of a longer session, only the end is searched. */
const MOST_CHARACTERS = 4_000_000;
const CANDIDATES = 200;
/** A question and its answer are often a turn apart, and a subject lasts for several. */
const NEIGHBOUR_SHARE = 0.4;
const SESSION_SHARE = 0.5;

const MONTH = new Intl.DateTimeFormat("en", { month: "long", year: "numeric", timeZone: "UTC" });

/** A shard whose contents are exchanges, or parts of long ones. */
export async function indexSession(exchanges: AsyncIterable<Exchange>): Promise<Buffer> {
  const kept: Exchange[] = [];
  let characters = 0;
  for await (const exchange of exchanges) {
    characters += exchange.text.length;
    kept.push(exchange);
    while (characters > MOST_CHARACTERS) characters -= (kept.shift() as Exchange).text.length;
  }
  const writer = new ShardWriter();
  const pause = pacer();
  for (const { at, text: whole } of kept) {
    for (const { text } of passagesOf("", { format: "text", parts: [{ text: whole }] })) {
      await pause();
      writer.addPassage(termsOf(`${MONTH.format(at)} ${text.replace(/^(User|Agent): /gm, "")}`), { at, text });
    }
  }
  return writer.encode();
}

/** Each view is a session. A passage gains from matches around it. */
export function rankExchanges<Seen extends View>(views: Seen[], query: string): Hit<Seen>[] {
  const hits = rankByWords(views, query, CANDIDATES);
  const inContext = (hit: Hit<Seen>): number => {
    const others = hits.filter((other) => other.view === hit.view);
    const near = others.filter(({ passage }) => Math.abs(passage - hit.passage) === 1);
    return hit.score + NEIGHBOUR_SHARE * (near[0]?.score ?? 0) + SESSION_SHARE * (others[0]?.score ?? 0);
  };
  const ranked = hits.map((hit) => ({ ...hit, score: inContext(hit) }));
  return ranked.sort((a, b) => b.score - a.score);
}
