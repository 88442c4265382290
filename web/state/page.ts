// What the server wrote into the page.
import type { Appearance } from "agentfold/client";

export const root = document.getElementById("app") as HTMLElement;

export const appearance: Appearance = JSON.parse(root.dataset.appearance as string);

/** With a slash at the end. Every script lies in `web/` below it. */
export const appUrl = new URL("..", import.meta.url).href;

export const brand = { title: appearance.title, logoUrl: appearance.hasLogo ? `${appUrl}web/logo` : undefined };
