// Runs in the site's own page, as a classic script. The chat itself lies in a frame.
import type { WidgetInfo } from "agentfold/client";
import { applyColors } from "../state/colors.ts";
import type { FrameMessage, Greeting } from "./messages.ts";

/** The server wraps this script in a function with that parameter. */
declare const agentfoldWidget: WidgetInfo;

const STYLE = `
:host { all: initial !important; }
button, iframe { position: fixed; right: 20px; z-index: 2147483000; box-sizing: border-box; border: 0; }
button { bottom: 20px; display: grid; place-items: center; width: 56px; height: 56px; padding: 0; border-radius: 50%;
  background: var(--light-accent, #3f51d4); box-shadow: 0 2px 6px #0003, 0 8px 24px #0003; cursor: pointer; }
button:focus-visible { outline: 2px solid #fff; box-shadow: 0 0 0 5px #1c1d21; }
svg { width: 26px; fill: none; stroke: var(--light-on-accent, #fff); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
iframe { bottom: 88px; width: 400px; height: min(660px, 100dvh - 108px); border-radius: 16px; color-scheme: light dark;
  background: Canvas; box-shadow: 0 0 0 1px #8884, 0 16px 48px #0004; }
@media (max-width: 480px), (max-height: 480px) {
  iframe { inset: 0; width: 100%; height: 100dvh; border-radius: 0; }
  [aria-expanded="true"] { visibility: hidden; }
}`;
const BUBBLE = "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z";
const CHEVRON = "m6 9 6 6 6-6";
const SVG = "http://www.w3.org/2000/svg";

const frameUrl = new URL("widget", (document.currentScript as HTMLScriptElement).src);
const storageKey = `agentfold ${frameUrl}`;
const site = window as { agentfoldToken?(): string | Promise<string> };

function withStorage(use: (storage: Storage) => string | null | undefined): string | null {
  try {
    return use(localStorage) ?? null;
  } catch {
    // A browser that stores nothing makes each visit a new guest.
    return null;
  }
}

function greet(frame: HTMLIFrameElement, close: () => void): void {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = async ({ data, ports: [answer] }: MessageEvent<FrameMessage>) => {
    if (data.type === "close") close();
    else if (data.type === "keep") withStorage((storage) => void storage.setItem(storageKey, data.text));
    else {
      let token: string | undefined;
      try {
        token = await site.agentfoldToken?.();
      } finally {
        answer?.postMessage(token);
      }
    }
  };
  const greeting: Greeting = {
    hasToken: !!site.agentfoldToken,
    kept: withStorage((storage) => storage.getItem(storageKey)),
  };
  frame.contentWindow?.postMessage(greeting, frameUrl.origin, [port2]);
}

function mount({ title, colors }: WidgetInfo): void {
  if (document.querySelector("agentfold-widget")) return;
  const root = document.body.appendChild(document.createElement("agentfold-widget")).attachShadow({ mode: "open" });
  // Unlike a style element, this needs nothing of the site's content security policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  root.adoptedStyleSheets = [sheet];
  const button = root.appendChild(document.createElement("button"));
  const icon = button.appendChild(document.createElementNS(SVG, "svg"));
  const path = icon.appendChild(document.createElementNS(SVG, "path"));
  icon.setAttribute("viewBox", "0 0 24 24");
  button.ariaLabel = `Chat with ${title}`;
  applyColors(button, colors);
  const frame = Object.assign(document.createElement("iframe"), { title, src: frameUrl, allow: "clipboard-write" });
  // The chat cannot navigate the site's page.
  frame.sandbox.value =
    "allow-scripts allow-same-origin allow-forms allow-downloads allow-popups allow-popups-to-escape-sandbox";
  const show = (isOpen: boolean): void => {
    button.ariaExpanded = `${isOpen}`;
    path.setAttribute("d", isOpen ? CHEVRON : BUBBLE);
    frame.hidden = !isOpen;
    if (isOpen && !frame.isConnected) root.append(frame);
    if (frame.isConnected) (isOpen ? frame : button).focus();
  };
  frame.onload = () => greet(frame, () => show(false));
  button.onclick = () => show(!!frame.hidden);
  show(false);
}

if (!agentfoldWidget.origins.includes(location.origin))
  console.error(`agentfold: to show the chat here, add ${location.origin} to widget.origins in Agent.yaml.`);
else if (document.body) mount(agentfoldWidget);
else document.addEventListener("DOMContentLoaded", () => mount(agentfoldWidget));
