// Addresses are in the fragment, so they work under any prefix and the server needs one route for them all.
import { signal } from "@preact/signals";

function read(): string[] {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return ["unknown"];
  }
}

/** The segments of the current address, such as `["sessions", id]`. */
export const place = signal(read());

addEventListener("hashchange", () => {
  place.value = read();
});

export const linkTo = (...segments: (string | undefined)[]): string =>
  `#/${segments.flatMap((segment) => (segment ? encodeURIComponent(segment) : [])).join("/")}`;

export function go(...segments: (string | undefined)[]): void {
  location.hash = linkTo(...segments);
  place.value = read();
}
