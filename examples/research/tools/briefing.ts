import type { ToolContext } from "agentfold";

/**
 * Give the user a briefing as a Markdown file.
 * @AITool
 * @param text Markdown that cites the sources as [1], [2] and so on.
 */
export async function writeBriefing(
  title: string,
  text: string,
  /** @minItems 1 */ sources: URL[],
  context: ToolContext,
) {
  const stray = [...text.matchAll(/\[(\d+)\]/g)].find(([, number]) => !sources[Number(number) - 1]);
  if (stray) throw new Error(`The text cites ${stray[0]}, which is not among the sources.`);
  const list = sources.map((url, index) => `${index + 1}. <${url}>`).join("\n");
  const data = `# ${title}\n\n${text}\n\n## Sources\n\n${list}\n`;
  await context.attach({ name: "briefing.md", mediaType: "text/markdown", data });
  return "The user has the briefing.";
}
