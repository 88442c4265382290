// Runs in the site's own page, as a classic script. The chat itself lies in a frame.
import type { WidgetInfo } from "agentfold/client";
import { applyColors } from "../state/colors.ts";
import type { FrameMessage, Greeting, News } from "./messages.ts";
import { read, siteToken, watchVisits, write } from "./site.ts";
import { trackUnread } from "./unread.ts";

/** The server wraps this script in a function with that parameter. */
declare const agentfoldWidget: WidgetInfo;

const STYLE = `
:host { all: initial !important; }
button, iframe, p { position: fixed; right: 20px; z-index: 2147483000; box-sizing: border-box; border: 0; }
button { bottom: 20px; display: grid; place-items: center; width: 56px; height: 56px; padding: 0; border-radius: 50%;
  background: var(--light-accent, #3f51d4); box-shadow: 0 2px 6px #0003, 0 8px 24px #0003; cursor: pointer; }
button:focus-visible { outline: 2px solid #fff; box-shadow: 0 0 0 5px #1c1d21; }
.unread::after { content: ""; position: absolute; top: 0; right: 0; width: 12px; height: 12px; border: 2px solid #fff;
  border-radius: 50%; background: #d92d20; }
svg { width: 26px; fill: none; stroke: var(--light-on-accent, #fff); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; }
iframe { bottom: 88px; width: 400px; height: min(660px, 100dvh - 108px); border-radius: 16px; color-scheme: light dark;
  background: Canvas; box-shadow: 0 0 0 1px #8884, 0 16px 48px #0004; }
p { bottom: 88px; max-width: calc(100vw - 40px); margin: 0; padding: 12px 16px; border-radius: 12px; color-scheme: light dark;
  font: 15px/1.4 system-ui, sans-serif; color: CanvasText; background: Canvas; box-shadow: 0 0 0 1px #8884, 0 8px 24px #0003; }
@media (max-width: 480px), (max-height: 480px) {
  iframe { inset: 0; width: 100%; height: 100dvh; border-radius: 0; }
  .covered { visibility: hidden; }
}`;
const LOAD_MS = 8000;
const ANSWER_MS = 2000;
const RETRY_MS = 5000;
const LOADING = "Loading the chat…";
const BUBBLE = "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z";
const CHEVRON = "m6 9 6 6 6-6";
const SVG = "http://www.w3.org/2000/svg";

const frameUrl = new URL("widget", (document.currentScript as HTMLScriptElement).src);
const storageKey = `agentfold ${frameUrl}`;
const [openKey, visitKey] = [`${storageKey} open`, `${storageKey} visit`];
const unread = trackUnread(`${storageKey} unread`);

function greet(
  frame: HTMLIFrameElement,
  visit: string | undefined,
  on: Record<"ready" | "gone" | "close", () => void> & { news(news: News): void },
): MessagePort {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = async ({ data, ports: [answer] }: MessageEvent<FrameMessage>) => {
    if (data.type === "keep") write("localStorage", storageKey, data.text);
    else if (data.type === "token") answer?.postMessage(await siteToken());
    else if (data.type === "news") on.news(data.news);
    else on[data.type]();
  };
  const greeting: Greeting = { visit, kept: read("localStorage", storageKey) };
  frame.contentWindow?.postMessage(greeting, frameUrl.origin, [port2]);
  return port1;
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
  const note = root.appendChild(Object.assign(document.createElement("p"), { role: "status" }));
  let [isOpen, isReady, wantsFocus] = [false, false, false];
  let port: MessagePort | undefined;
  let tries = 0;
  let retry: number | undefined;

  // Until the chat says that it is ready, the frame may hold an error page, which has no way to close it.
  function draw(): void {
    button.ariaExpanded = `${isOpen}`;
    path.setAttribute("d", isOpen ? CHEVRON : BUBBLE);
    frame.hidden = !isOpen || !isReady;
    note.hidden = !isOpen || isReady;
    button.classList.toggle("covered", !frame.hidden);
    button.classList.toggle("unread", unread.exists());
    button.title = unread.exists() ? "New message" : "";
    if (wantsFocus) (frame.hidden ? button : frame).focus();
    wantsFocus &&= !note.hidden;
  }
  function awaitChat(ms: number): void {
    clearTimeout(retry);
    retry = setTimeout(() => {
      note.textContent = "The chat cannot be reached. Trying again…";
      retry = setTimeout(load, RETRY_MS);
    }, ms);
  }
  function load(): void {
    clearTimeout(retry);
    if (isReady || !(isOpen || unread.isPossible())) return;
    note.textContent ||= LOADING;
    // Adding a frame again loads it again.
    root.append(frame);
    // Firefox reports no load of its own error page. Each try gets longer, in case the network is only slow.
    awaitChat(LOAD_MS * Math.min(++tries, 6));
  }
  function show(shown: boolean, takesFocus = true): void {
    [isOpen, wantsFocus] = [shown, takesFocus];
    write("sessionStorage", openKey, isOpen ? "yes" : undefined);
    unread.note(isOpen);
    void visits.check();
    draw();
    load();
  }
  function ready(): void {
    clearTimeout(retry);
    isReady = true;
    note.textContent = "";
    draw();
  }
  function gone(): void {
    isReady = false;
    note.textContent = LOADING;
    draw();
    awaitChat(LOAD_MS);
  }
  function news(reported: News): void {
    unread.note(isOpen, reported);
    draw();
  }
  function connect(): void {
    // The last visitor's chat gets no more tokens.
    port?.close();
    port = greet(frame, visits.current(), { ready, gone, news, close: () => show(false) });
  }
  const visits = watchVisits(visitKey, { isChatLoaded: () => frame.isConnected, onChange: () => isReady && connect() });
  frame.onload = async () => {
    await visits.check();
    connect();
    awaitChat(ANSWER_MS);
  };
  button.onclick = () => show(!isOpen);
  draw();
  // By then the site's scripts have defined its token.
  const reopen = (): void => {
    if (isOpen) return;
    if (read("sessionStorage", openKey)) show(true, false);
    else load();
  };
  if (document.readyState === "complete") reopen();
  else addEventListener("load", reopen);
}

if (!agentfoldWidget.origins.includes(location.origin))
  console.error(`agentfold: to show the chat here, add ${location.origin} to widget.origins in Agent.yaml.`);
else if (document.body) mount(agentfoldWidget);
else document.addEventListener("DOMContentLoaded", () => mount(agentfoldWidget));
