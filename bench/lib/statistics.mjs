/** Nearest-rank percentile; `fraction` is from 0 to 1. */
export function percentile(values, fraction) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.max(0, Math.ceil(fraction * sorted.length) - 1)];
}

export function summarize(samples) {
  return { median: percentile(samples, 0.5), min: Math.min(...samples), max: Math.max(...samples), samples };
}

/** Calls `measureOnce(round)`, which returns named numbers, `rounds` times and summarizes each name. */
export async function repeat(rounds, measureOnce) {
  const results = [];
  for (let round = 0; round < rounds; round++) results.push(await measureOnce(round));
  return Object.fromEntries(Object.keys(results[0]).map((name) => [name, summarize(results.map((all) => all[name]))]));
}
