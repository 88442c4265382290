import type { CreateFeature } from "../../loading/feature.ts";

export const createFeature: CreateFeature<true> = () => ({});
