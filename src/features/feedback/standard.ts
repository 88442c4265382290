export { createFeature } from "./feature.ts";
