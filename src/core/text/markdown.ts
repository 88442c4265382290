// Puts text into Markdown so that it stays text.

/** In a code fence longer than any inside it, text cannot become markup, a link or a remote image. */
export function fenced(text: string, language: string): string {
  let fence = "```";
  for (const [run] of text.matchAll(/`{3,}/g)) if (run.length >= fence.length) fence = `${run}\``;
  return `${fence}${language}\n${text}\n${fence}`;
}

export const escaped = (text: string): string => text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>&!#|~:]/g, "\\$&");
