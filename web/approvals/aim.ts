// A click or a tap decides only the card that it was aimed at.

/** A hand that rests on a mouse moves it about this far. */
const TREMOR_PX = 8;
/** A finger takes about this long to land on what the eye has seen. */
const REACTION_MS = 500;
const SAMPLE_MS = 100;
/** The buttons inside a form's fields decide nothing. */
const DECIDING = ".actions > button";

/** Where a mouse has come to rest, and on which card. */
let aim: { x: number; y: number; card: Element | null } | undefined;
/** Where the buttons have lately been. A finger is not seen until it lands, so this stands in for its aim. */
let trail: { at: number; box: DOMRect; card: Element | null }[] = [];
let sampling: number | undefined;
let isTouch = false;

const cardOf = (target: unknown): Element | null => (target instanceof Element ? target.closest(".approval") : null);

const recentTrail = (): typeof trail => trail.filter(({ at }) => Date.now() - at <= REACTION_MS);

function sample(): void {
  const buttons = [...document.querySelectorAll(`.approval ${DECIDING}`)];
  const places = buttons.map((each) => ({ at: Date.now(), box: each.getBoundingClientRect(), card: cardOf(each) }));
  trail = [...recentTrail(), ...places];
  sampling = document.querySelector(".approval:not(.settled)") ? setTimeout(sample, SAMPLE_MS) : undefined;
}

/** Call it when a card appears. On a touch screen, it follows the buttons until no card is open. */
export function followCards(): void {
  if (navigator.maxTouchPoints && !sampling) sample();
}

function forgetAim(): void {
  aim = undefined;
  trail = [];
}

addEventListener("pointerdown", ({ pointerType }) => (isTouch = pointerType === "touch"), { capture: true });
addEventListener("pointermove", ({ clientX: x, clientY: y, pointerType, target }) => {
  if (pointerType === "touch") aim = undefined;
  else if (!aim || Math.hypot(x - aim.x, y - aim.y) > TREMOR_PX) aim = { x, y, card: cardOf(target) };
});
// Whoever scrolls expects another card to come.
for (const type of ["wheel", "keydown"]) addEventListener(type, forgetAim, { passive: true });
addEventListener("scroll", () => (trail = []), { capture: true });

function wasAimedAtAnother({ clientX: x, clientY: y, target }: MouseEvent): boolean {
  const aimedAt = isTouch
    ? recentTrail().filter(({ box }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom)
    : [aim];
  return aimedAt.some((each) => each?.card && each.card !== cardOf(target));
}

/** Stops the second click of a double click, and a click on a card that has slid under the pointer or the finger. */
export function stopStrayClick(event: MouseEvent, onSlid?: () => void): void {
  if (!event.detail || !(event.target as Element).closest(DECIDING)) return;
  const hasSlid = !!cardOf(event.target) && wasAimedAtAnother(event);
  aim = undefined;
  if (!hasSlid && event.detail === 1) return;
  event.preventDefault();
  event.stopPropagation();
  if (!hasSlid) return;
  // So that the next try counts.
  forgetAim();
  onSlid?.();
}
