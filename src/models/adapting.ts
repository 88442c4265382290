import type { Model } from "../runtime/model/model.ts";
import type { Endpoint } from "./endpoint.ts";

export type CreateModel = (endpoint: Endpoint) => Model;

/** Sends a refused request again with the settings that `simplify` leaves, and keeps those that get an answer. */
export function adapting(
  endpoint: Endpoint,
  create: CreateModel,
  simplify: (endpoint: Endpoint, error: unknown) => Endpoint | undefined,
): Model {
  let accepted = { endpoint, model: create(endpoint) };
  return {
    ...accepted.model,
    async generate(request) {
      for (let tried = accepted, isFirst = true; ; isFirst = false) {
        try {
          const reply = await tried.model.generate(request);
          // Only a success shows that it was a setting that had been refused.
          if (!isFirst) accepted = tried;
          return reply;
        } catch (error) {
          const simpler = simplify(tried.endpoint, error);
          if (!simpler) throw error;
          tried = { endpoint: simpler, model: create(simpler) };
        }
      }
    },
  };
}
