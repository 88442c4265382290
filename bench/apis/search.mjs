// Where a search puts the right operation, for the queries that belong to the document's file name.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { withBuiltAgent } from "../lib/built-agent.mjs";

const QUERIES = JSON.parse(readFileSync(new URL("queries.json", import.meta.url), "utf8"));

export function measure(document) {
  const name = Object.keys(QUERIES).find((each) => basename(document).includes(each));
  if (!name) return console.log(`There are queries only for files named after ${Object.keys(QUERIES).join(" or ")}.`);
  const files = { "Agent.yaml": JSON.stringify({ instructions: "Help.", apis: [{ name, document }] }) };
  return withBuiltAgent({ files }, async (http) => {
    for (const [set, queries] of Object.entries(QUERIES[name])) {
      const places = [];
      for (const [query, right] of Object.entries(queries)) {
        const { data } = await http.json("/api/runs", { tool: "search_tools", arguments: { query } });
        const found = Array.from(data.matchAll(/^- [a-z]+__([\w-]+):/gm), ([, tool]) => tool);
        const names = right.map((id) => id.replace("/", "_"));
        places.push(found.findIndex((tool) => names.includes(tool)) + 1);
      }
      const within = (most) => places.filter((place) => place && place <= most).length;
      console.log(`${set}: of ${places.length}, ${within(1)} first, ${within(5)} in five, ${within(Infinity)} offered`);
    }
  });
}
