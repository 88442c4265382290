import { expect, test } from "vitest";
import { wholeView } from "../../src/core/knowledge/hits.ts";
import { rankByWords } from "../../src/core/knowledge/ranking.ts";
import { Shard } from "../../src/core/knowledge/shard.ts";
import { ShardWriter } from "../../src/core/knowledge/shard-writer.ts";
import { termsOf } from "../../src/core/knowledge/terms.ts";
import { audiencesBy } from "../../src/features/knowledge/access.ts";
import { Shelf } from "../../src/features/knowledge/shelf.ts";

let seed = 7;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
// Few letters, so that many words are forms of each other.
const WORDS = Array.from({ length: 300 }, () =>
  Array.from({ length: 4 + random() * 3 }, () => "kmpt"[Math.floor(random() * 4)]).join(""),
);
const words = (count) => Array.from({ length: count }, () => WORDS[Math.floor(300 ** random()) - 1]).join(" ");

const DOCUMENTS = Array.from({ length: 400 }, (_, number) => ({
  name: `${number}`,
  roles: random() < 0.4 ? ["hr"] : undefined,
  texts: Array.from({ length: 1 + random() * 3 }, () => words(3 + random() * 30)),
}));

function bytesOf(documents) {
  const writer = new ShardWriter();
  for (const { texts, ...document } of documents) {
    writer.beginDocument(document);
    for (const text of texts) writer.addPassage(termsOf(text));
  }
  return writer.encode();
}
const shardOf = (documents) => new Shard(bytesOf(documents));

const SHARDS = [0, 1, 2, 3].map((part) => shardOf(DOCUMENTS.slice(part * 100, part * 100 + 100)));
const OPEN = DOCUMENTS.filter(({ roles }) => !roles);

test("the best passages among hidden ones score as in a full ranking of the visible ones alone", () => {
  const views = SHARDS.map((shard) => new Shelf(shard, audiencesBy([])).viewFor({ roles: ["staff"] }));
  const alone = [wholeView(shardOf(OPEN))];
  for (let round = 0; round < 100; round++) {
    const query = words(1 + random() * 8);
    const expected = rankByWords(alone, query, 10_000).slice(0, 6);
    const hits = rankByWords(views, query, 6);
    expect(hits.map(({ score }) => score)).toEqual(expected.map(({ score }) => expect.closeTo(score, 3)));
    for (const { view, passage } of hits) expect(DOCUMENTS[view.shelf.addressOf(passage).id].roles).toBeUndefined();
  }
});

test("merging shards gives the bytes of one that is made of the kept documents", async () => {
  const merged = new ShardWriter();
  for (const shard of SHARDS) await merged.addFrom(shard, new Set(OPEN.map(({ name }) => name)), async () => {});
  expect(merged.encode().equals(bytesOf(OPEN))).toBe(true);
});
