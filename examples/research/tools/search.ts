import type { ToolContext } from "agentfold";

interface Page {
  key: string;
  title: string;
  description: string | null;
}

/**
 * Find Wikipedia articles.
 * @AITool
 * @idempotent
 * @param query A few words, not a sentence.
 */
export async function search(query: string, context: ToolContext) {
  // Wikipedia needs no key. For the whole web, call a search API here, with context.secret("ITS_KEY").
  const url = `https://en.wikipedia.org/w/rest.php/v1/search/page?${new URLSearchParams({ q: query, limit: "5" })}`;
  // Wikimedia asks for your URL or address in the user agent, and may refuse a busy client that has none.
  const response = await fetch(url, { signal: context.signal, headers: { "user-agent": "research-assistant/1.0" } });
  if (!response.ok) throw new Error(`Wikipedia answered HTTP ${response.status}.`);
  const { pages } = (await response.json()) as { pages: Page[] };
  return pages.map(({ key, title, description }) => ({
    title,
    description,
    url: `https://en.wikipedia.org/wiki/${encodeURIComponent(key)}`,
  }));
}
