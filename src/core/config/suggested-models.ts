/** The models that `new`, messages, examples and the manual name. scripts/refresh-models.mjs replaces one everywhere. */
export const SUGGESTED_MODELS = {
  openai: "openai/gpt-6.2-sol",
  anthropic: "anthropic/claude-sonnet-5-6",
  google: "google/gemini-3.8-flash",
};
