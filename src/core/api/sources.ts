import type { Source } from "./run.ts";

/** The first of those with one address or, if they have none, with one title. */
export function distinctSources(sources: readonly Source[]): Source[] {
  const seen = new Set<string>();
  return sources.filter(({ title, url = title }) => !seen.has(url) && seen.add(url));
}
