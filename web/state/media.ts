import { type ReadonlySignal, signal } from "@preact/signals";

/** Whether the media query holds at present. */
export function mediaSignal(query: string): ReadonlySignal<boolean> {
  const media = matchMedia(query);
  const holds = signal(media.matches);
  media.onchange = ({ matches }) => (holds.value = matches);
  return holds;
}
