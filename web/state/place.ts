// Addresses are in the fragment, so they work under any prefix and the server needs one route for them all.
import { batch, signal } from "@preact/signals";

function read(): string[] {
  try {
    return location.hash.replace(/\?.*/, "").split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return ["unknown"];
  }
}

/** The segments of the current address, such as `["sessions", id]`. */
export const place = signal(read());

const readQuery = (): URLSearchParams => new URLSearchParams(/\?.*/.exec(location.hash)?.[0]);

/** What follows a "?" in the address. */
export const placeQuery = signal(readQuery());

function follow(): void {
  batch(() => {
    place.value = read();
    placeQuery.value = readQuery();
  });
}

addEventListener("hashchange", follow);

export const linkTo = (...segments: (string | undefined)[]): string =>
  `#/${segments.flatMap((segment) => (segment ? encodeURIComponent(segment) : [])).join("/")}`;

export function go(...segments: (string | undefined)[]): void {
  location.hash = linkTo(...segments);
  follow();
}

/** Empty values are left out. With `replaces`, Back passes over the address as it was. */
export function setPlaceQuery(values: Record<string, string | undefined>, replaces: boolean): void {
  const query = `${new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])))}`;
  const address = linkTo(...place.value) + (query && `?${query}`);
  if (address !== location.hash) history[replaces ? "replaceState" : "pushState"](null, "", address);
  follow();
}
