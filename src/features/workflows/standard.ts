import { invalidRequest } from "../../core/errors/refusals.ts";
import type { Feature } from "../../loading/feature.ts";

export const createFeature = (): Feature => ({
  fallbacks: { signal: () => Promise.reject(invalidRequest("This agent has no workflow to receive a signal.")) },
});
