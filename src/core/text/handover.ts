// For the surfaces that have only text to say who is answering.
import type { Author, RunResult } from "../api/run.ts";

/** Goes before a text. Empty unless a person wrote that. */
export const labelOf = (author: Author | undefined): string =>
  author?.type === "staff" ? `${author.name} (staff): ` : "";

export const withLabel = ({ author }: { author?: Author }, text: string): string => text && labelOf(author) + text;

/** Empty unless the run's message went to staff, and so has no answer. */
export function noticeOfHandover({ handover, output }: Pick<RunResult, "handover" | "output">): string {
  if (!handover || output) return "";
  if (handover.status === "taken") return `Your message has gone to ${handover.staff}.`;
  return handover.status === "waiting"
    ? "Your message is kept for the person who will answer."
    : "The assistant is taking over again, and will answer this.";
}
