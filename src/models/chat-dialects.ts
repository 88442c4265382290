import type { Effort } from "../core/config/model-table.ts";
import { nearestEffort } from "./reasoning.ts";

/** Where providers of the chat-completions format differ. */
export interface Dialect {
  /** Whether usage has to be asked for. Groq and Mistral send it unasked, and Mistral refuses the field. */
  asksForUsage: boolean;
  seedField: string;
  takesTopK: boolean;
  takesImages(model: string): boolean;
  /** The content part for a PDF, where the provider reads those. */
  pdfPart?(url: string, filename: string): object;
  /** The field in which reasoning goes back. Without one, it goes back in the field that it came in. */
  reasoningField?: "reasoning_content" | "thinking";
  /** Whether a user message may not follow a tool result. */
  needsTurnAfterTools?: boolean;
  /** Whether the provider cuts an answer off well below the model's limit unless it is told more. */
  needsOutputLimit?: boolean;
  /** `isListed` is set if the table says that the model takes this effort. */
  reasoningOption(effort: Effort, isListed: boolean): Record<string, unknown>;
  extraFields?(model: string): Record<string, unknown>;
}

const COMPATIBLE: Dialect = {
  asksForUsage: true,
  seedField: "seed",
  takesTopK: true,
  takesImages: () => true,
  reasoningOption: (effort) => ({ reasoning_effort: effort }),
};

const DIALECTS: Record<string, Dialect> = {
  groq: {
    ...COMPATIBLE,
    asksForUsage: false,
    takesTopK: false,
    reasoningOption: (effort) => ({ reasoning_effort: nearestEffort(effort, ["none", "low", "medium", "high"]) }),
  },
  deepseek: {
    ...COMPATIBLE,
    takesTopK: false,
    takesImages: (model) => model.includes("vision"),
    reasoningField: "reasoning_content",
    needsOutputLimit: true,
    reasoningOption: (effort) =>
      effort === "none"
        ? { thinking: { type: "disabled" } }
        : { thinking: { type: "enabled" }, reasoning_effort: nearestEffort(effort, ["low", "high", "max"]) },
  },
  mistral: {
    ...COMPATIBLE,
    asksForUsage: false,
    seedField: "random_seed",
    takesTopK: false,
    reasoningField: "thinking",
    needsTurnAfterTools: true,
    pdfPart: (url) => ({ type: "document_url", document_url: url }),
    reasoningOption: (effort, isListed) => ({
      reasoning_effort: isListed ? effort : nearestEffort(effort, ["none", "high"]),
    }),
  },
  openrouter: {
    ...COMPATIBLE,
    pdfPart: (url, filename) => ({ type: "file", file: { filename, file_data: url } }),
    reasoningOption: (effort) => ({ reasoning: { effort } }),
    // Anthropic's models cache a prompt only when asked to.
    extraFields: (model) => (/^~?anthropic\//.test(model) ? { cache_control: { type: "ephemeral" } } : {}),
  },
};

export const dialectOf = (type: string): Dialect => DIALECTS[type] ?? COMPATIBLE;
