// Rows as the store writes them, made in SQL, since a million real turns would take an hour. A session has four runs.
import path from "node:path";
import { build } from "esbuild";

export const RUNS = Number(process.env.RUNS ?? 1_000_000);

const ANSWER = "It has been shipped.";
/** The first whose condition holds is what a run was asked. The divisors are primes, so no two traits go together. */
const QUESTIONS = [
  ["n % 10007 = 0", "The derailleur of my order is bent"],
  ["n % 101 = 0", "Does the warranty cover my order?"],
  ["TRUE", "Where is my order?"],
];

async function loadTermsOf() {
  const entryPoints = [path.join(import.meta.dirname, "../../src/store/search-terms.ts")];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", platform: "node", write: false });
  return (await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`)).termsOf;
}

const digit = (place) =>
  `substr('0123456789abcdefghijklmnopqrstuvwxyz', CAST(at * 1000 / ${36n ** BigInt(place)} % 36 + 1 AS INTEGER), 1)`;
const ID = `'run_' || ${Array.from({ length: 11 }, (_, index) => digit(10 - index)).join(" || ")} || '0123456789abcdef0123'`;
const byQuestion = (form) =>
  `CASE ${QUESTIONS.map(([when, text]) => `WHEN ${when} THEN '${form(text)}'`).join(" ")} END`;

export async function fillStatements(dialect) {
  const termsOf = await loadTermsOf();
  const gap = Math.floor((90 * 86_400_000) / RUNS);
  const step = {
    type: "step",
    provider: "p",
    model: "m1",
    parts: [{ type: "text", text: ANSWER }],
    usage: { inputTokens: 9, outputTokens: 9 },
  };
  const vectorOf = (text) =>
    termsOf(text)
      .split(" ")
      .map((term, index) => `${term}:${index + 1}`)
      .join(" ");
  const label = (name, when = "TRUE") => `INSERT INTO run_labels SELECT id, ${name} FROM made WHERE ${when}`;
  const WAITS = "n % 1009 = 0";
  const both = "made CROSS JOIN (SELECT 0 AS k UNION ALL SELECT 1) AS two";
  return [
    dialect === "sqlite" ? "PRAGMA synchronous = OFF; PRAGMA cache_size = -500000" : "SET synchronous_commit = off",
    `CREATE TEMP TABLE made AS WITH RECURSIVE numbers (n) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < ${RUNS - 1})
      SELECT n, at, ${ID} AS id, n / 4 + 1 AS session, n % 4 * 2 + 1 AS position, 't' || (n / 4 % 10) AS tenant, 'u' || (n / 4 % 5000) AS name
      FROM (SELECT n, ${Date.now() - gap * RUNS} + n * ${gap} AS at FROM numbers) AS timed`,
    `INSERT INTO sessions (key, id, owner, tenant, title, created_at, updated_at)
      SELECT session, 's' || session, 'app/' || tenant || '/' || name, tenant, ${byQuestion(String)}, at - ${3 * gap}, at FROM made WHERE n % 4 = 3`,
    `INSERT INTO runs (id, session, agent, owner, caller, status, is_background, start_at, first_position, last_position)
      SELECT id, session, 'a', 'app/' || tenant || '/' || name,
        '{"owner":"app/' || tenant || '/' || name || '","user":{"id":"' || name || '","tenant":"' || tenant || '","roles":[]}}',
        CASE WHEN ${WAITS} THEN 'waiting' WHEN n % 97 = 0 THEN 'failed' ELSE 'completed' END, 0, at, position, position + 1 FROM made`,
    `INSERT INTO log (id, session, position, at, type, entry) SELECT 2 * n + k + 1, session, position + k, at + k,
      CASE k WHEN 0 THEN 'run.started' ELSE 'step' END,
      CASE k WHEN 0 THEN ${byQuestion((text) => JSON.stringify({ type: "run.started", text }))} ELSE '${JSON.stringify(step)}' END FROM ${both}`,
    `INSERT INTO waits SELECT 'wait' || id, 'approval', session, id, 1, '{}', at, ${Date.now() * 2}, '{}' FROM made WHERE ${WAITS}`,
    label("'model:p/m' || (n % 3)"),
    label("'tool:tool' || (n % 41)", "n % 41 > 0"),
    label("'tool-error'", "n % 53 = 0"),
    label("'workflow:payInvoice'", "n % 211 = 0"),
    `INSERT INTO feedback SELECT id, 'app/' || tenant || '/' || name, tenant, CASE WHEN n % 7 < 2 THEN 'down' ELSE 'up' END, NULL, at
      FROM made WHERE n % 19 = 0`,
    ...(dialect === "sqlite"
      ? [
          `INSERT INTO search (rowid, text) SELECT 2 * n + k + 1, CASE k WHEN 0 THEN ${byQuestion(termsOf)} ELSE '${termsOf(ANSWER)}' END FROM ${both}`,
          `UPDATE counters SET indexed = ${2 * RUNS}`,
        ]
      : [
          "DROP INDEX search_by_terms",
          `INSERT INTO search SELECT session, 0, (CASE k WHEN 0 THEN ${byQuestion(vectorOf)} ELSE '${vectorOf(ANSWER)}' END)::tsvector, position + k FROM ${both}`,
          "CREATE INDEX search_by_terms ON search USING gin (terms)",
          "VACUUM ANALYZE",
        ]),
  ];
}
