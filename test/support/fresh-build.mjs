import { buildIfStale } from "../../scripts/freshness.mjs";

export function setup(project) {
  buildIfStale();
  project.onTestsRerun(buildIfStale);
}
