/** Where providers of the chat-completions format differ. */
export interface Dialect {
  /** Whether usage has to be asked for. Mistral sends it unasked and refuses the field. */
  asksForUsage: boolean;
  seedField: string;
  takesTopK: boolean;
  takesImages: boolean;
  takesPdf: boolean;
  /** The field in which reasoning goes back. Without one, it goes back in the field that it came in. */
  reasoningField?: "reasoning_content" | "thinking";
  /** Whether a user message may not follow a tool result. */
  needsTurnAfterTools?: boolean;
  reasoningOption(effort: string): Record<string, unknown>;
  extraFields?(model: string): Record<string, unknown>;
}

const COMPATIBLE: Dialect = {
  asksForUsage: true,
  seedField: "seed",
  takesTopK: true,
  takesImages: true,
  takesPdf: false,
  reasoningOption: (effort) => ({ reasoning_effort: effort }),
};

export const DIALECTS: Record<string, Dialect> = {
  "openai-compatible": COMPATIBLE,
  groq: { ...COMPATIBLE, takesTopK: false },
  deepseek: {
    ...COMPATIBLE,
    takesTopK: false,
    takesImages: false,
    reasoningField: "reasoning_content",
    reasoningOption: (effort) =>
      effort === "none"
        ? { thinking: { type: "disabled" } }
        : { thinking: { type: "enabled" }, reasoning_effort: effort },
  },
  mistral: {
    ...COMPATIBLE,
    asksForUsage: false,
    seedField: "random_seed",
    takesTopK: false,
    reasoningField: "thinking",
    needsTurnAfterTools: true,
  },
  openrouter: {
    ...COMPATIBLE,
    takesPdf: true,
    reasoningOption: (effort) => ({ reasoning: { effort } }),
    // Anthropic's models cache a prompt only when asked to.
    extraFields: (model) => (model.startsWith("anthropic/") ? { cache_control: { type: "ephemeral" } } : {}),
  },
};
