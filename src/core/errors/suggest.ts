import { closest, distance } from "fastest-levenshtein";

/** A sentence that names the nearest candidate, with a leading space, or nothing when none is near. */
export function didYouMean(given: string, candidates: string[]): string {
  if (!candidates.length) return "";
  const wanted = given.slice(0, 100).toLowerCase();
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const nearest = closest(wanted, lowered);
  const isNear = distance(wanted, nearest) <= Math.max(2, nearest.length / 2);
  return isNear ? ` Did you mean "${candidates[lowered.indexOf(nearest)]}"?` : "";
}
