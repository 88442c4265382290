export type Labels = Record<string, string>;

export interface Series {
  labels: Labels;
  count: number;
  sum: number;
  /** For each of `SECONDS`, how many values fell between it and the one before. */
  buckets: number[];
}

/** The bounds that the GenAI conventions advise for a model call, and two more for long runs. */
export const SECONDS = Array.from({ length: 16 }, (_, index) => 0.01 * 2 ** index);

const MOST_SERIES = 1000;
const LONGEST_LABEL = 128;
const OVERFLOW: Labels = { overflow: "true" };

/** Values by their labels. MCP servers name their own tools, so the number of series has to be bounded. */
export class Tally {
  readonly series = new Map<string, Series>();

  add(labels: Labels, value: number): void {
    const series = this.#seriesOf(labels);
    series.count++;
    series.sum += value;
    const index = SECONDS.findIndex((bound) => value <= bound);
    if (index >= 0) series.buckets[index] = (series.buckets[index] ?? 0) + 1;
  }

  #seriesOf(given: Labels): Series {
    let key = "";
    for (const name in given) key += `${given[name]?.slice(0, LONGEST_LABEL)}\0`;
    let series = this.series.get(key);
    if (series) return series;
    if (this.series.size >= MOST_SERIES && given !== OVERFLOW) return this.#seriesOf(OVERFLOW);
    const labels = Object.entries(given).map(([name, value]) => [name, value.slice(0, LONGEST_LABEL)]);
    series = { labels: Object.fromEntries(labels), count: 0, sum: 0, buckets: [] };
    this.series.set(key, series);
    return series;
  }
}
