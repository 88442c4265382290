// A click decides only the card that it was aimed at.

/** A hand that rests on a mouse moves it about this far. */
const TREMOR_PX = 8;

let aim: { x: number; y: number; card: Element | null } | undefined;

const cardOf = ({ target }: Event): Element | null => (target instanceof Element ? target.closest(".approval") : null);

addEventListener("pointermove", (event) => {
  const { clientX: x, clientY: y, pointerType } = event;
  if (pointerType === "touch") aim = undefined;
  else if (!aim || Math.hypot(x - aim.x, y - aim.y) > TREMOR_PX) aim = { x, y, card: cardOf(event) };
});
// Whoever scrolls expects another card to come.
for (const type of ["wheel", "keydown"]) addEventListener(type, () => (aim = undefined), { passive: true });

/** Stops the second click of a double click, and a click on a card that has slid under a resting pointer. */
export function stopStrayClick(event: MouseEvent, onSlid?: () => void): void {
  // The buttons inside a form's fields decide nothing.
  if (!event.detail || !(event.target as Element).closest(".actions > button")) return;
  const hasSlid = !!aim?.card && aim.card !== cardOf(event);
  aim = undefined;
  if (!hasSlid && event.detail === 1) return;
  event.preventDefault();
  event.stopPropagation();
  if (hasSlid) onSlid?.();
}
