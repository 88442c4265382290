import type { Line } from "../testing/transcript.ts";
import { Markup, markup } from "./markup.ts";
import { type CaseResult, duration, MEASURES, money, type Report, range, type Summary, sideBySide } from "./results.ts";
import type { Trial } from "./trial.ts";

const STYLE = new Markup(`
:root { color-scheme: light dark; --line: light-dark(#dcdfe4, #363b43); --soft: light-dark(#f5f6f8, #1e2127);
  --dim: light-dark(#59616c, #a0a8b4); --passed: light-dark(#16733a, #63d08a); --failed: light-dark(#b9252f, #ff8a8f);
  --error: light-dark(#8a5a00, #e9b552); }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin: 0; } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; } h3 { font-size: 1rem; margin: 0; }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: .4rem .6rem .4rem 0; border-bottom: 1px solid var(--line); vertical-align: top; }
tbody th { font-weight: normal; } a { color: inherit; } small, dt, .dim { color: var(--dim); }
.passed { color: var(--passed); } .failed { color: var(--failed); } .error { color: var(--error); }
.bar { position: relative; height: 6px; margin: .3rem 0; max-width: 12rem; background: var(--line); border-radius: 3px; }
.bar i { position: absolute; inset-block: 0; background: var(--dim); border-radius: 3px; }
section { margin: 1.5rem 0; } section:target h3 { text-decoration: underline; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(20rem, 100%), 1fr)); gap: 1rem; margin-top: .4rem; }
details { border: 1px solid var(--line); border-radius: 6px; margin: .3rem 0; padding: .3rem .6rem; }
summary { cursor: pointer; } details p, dd { white-space: pre-wrap; } details p { margin: .5rem 0; }
dl { display: grid; grid-template-columns: 4.5rem 1fr; gap: .15rem .5rem; margin: .4rem 0; padding: .5rem;
  background: var(--soft); border-radius: 4px; font: 13px/1.5 ui-monospace, monospace; }
dd { margin: 0; max-height: 16rem; overflow: auto; }
`);

const toneOf = ({ passed, errors, total }: Summary): Trial["status"] =>
  passed === total ? "passed" : passed + errors === total ? "error" : "failed";

const bar = ({ interval: [low, high] }: Summary): Markup =>
  markup`<div class="bar"><i style="left:${(low * 100).toFixed(1)}%;right:${(100 - high * 100).toFixed(1)}%"></i></div>`;

const line = ({ depth, label, text }: Line): Markup =>
  markup`<dt>${label}</dt><dd style="padding-left:${depth * 1.5}rem">${text}</dd>`;

function trials({ trials }: CaseResult): Markup[] {
  const firstBad = trials.findIndex(({ status }) => status !== "passed");
  return trials.map(
    ({ status, ms, cost, problems, transcript }, index) => markup`<details${index === firstBad ? " open" : ""}>
<summary>Trial ${index + 1}: <b class="${status}">${status}</b> <small>${duration(ms)}, cost ${money(cost)}</small></summary>
${problems.map((problem) => markup`<p class="${status}">${problem}</p>`)}<dl>${transcript.map(line)}</dl></details>`,
  );
}

/** One file that runs no script and fetches nothing. */
export function toHtml(report: Report): string {
  const { agent, startedAt, ok, shortfalls, judge, models } = report;
  const rows = sideBySide(report);
  const head = (first: string): Markup =>
    markup`<thead><tr><th>${first}</th>${models.map(({ model }) => markup`<th>${model}</th>`)}</tr></thead>`;
  const measures = MEASURES.map(
    ([label, show]) =>
      markup`<tr><th>${label}</th>${models.map((model) => markup`<td>${show(model)}${show === range ? bar(model) : ""}</td>`)}</tr>`,
  );
  const cell = (result: CaseResult): Markup =>
    markup`<td><b class="${toneOf(result)}">${result.passed}/${result.total}</b> <small>${range(result)}</small></td>`;
  const cases = rows.map(
    (results, row) => markup`<tr><th><a href="#case-${row}">${results[0].name}</a></th>${results.map(cell)}</tr>`,
  );
  const column = (result: CaseResult, index: number): Markup =>
    markup`<div><span class="dim">${models[index]?.model ?? ""}</span>${trials(result)}</div>`;
  const sections = rows.map(
    (
      results,
      row,
    ) => markup`<section id="case-${row}"><h3>${results[0].name} <small>${results[0].file}:${results[0].line}</small></h3>
<div class="columns">${results.map(column)}</div></section>`,
  );
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Evals of ${agent}</title><style>${STYLE}</style></head><body><main>
<h1>Evals of ${agent}: <span class="${ok ? "passed" : "failed"}">${ok ? "passed" : "failed"}</span></h1>
<p class="dim">${new Date(startedAt).toUTCString()}${judge ? `. Judged by ${judge.model}, whose cost is ${money(judge.cost)}.` : ""}</p>
${shortfalls.map((shortfall) => markup`<p class="failed">${shortfall}</p>`)}
<table>${head("Model")}<tbody>${measures}</tbody></table>
<h2>Cases</h2><table>${head("Case")}<tbody>${cases}</tbody></table>
<h2>Transcripts</h2>${sections}
</main></body></html>
`.text;
}
