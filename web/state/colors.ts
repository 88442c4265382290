import type { Appearance } from "agentfold/client";

/** Black or white, whichever has more contrast by WCAG's formula. One of them always has 4.5 to 1. */
function textOn(hex: string): string {
  const digits = hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
  const luminance = [0.2126, 0.7152, 0.0722].reduce((sum, weight, index) => {
    const channel = Number.parseInt(digits.slice(1 + index * 2, 3 + index * 2), 16) / 255;
    return sum + weight * (channel <= 0.04045 ? channel / 12.92 : ((channel + 0.055) / 1.055) ** 2.4);
  }, 0);
  return luminance > 0.179 ? "#000" : "#fff";
}

export function applyColors({ style }: HTMLElement, { accent, darkAccent = accent }: Appearance["colors"] = {}): void {
  for (const [scheme, color] of Object.entries({ light: accent, dark: darkAccent })) {
    if (!color) continue;
    style.setProperty(`--${scheme}-accent`, color);
    style.setProperty(`--${scheme}-on-accent`, textOn(color));
    // An accent may be too faint for a focus ring, and the default blue would clash with it.
    style.setProperty(`--${scheme}-focus`, "var(--text)");
  }
}
