// What the launcher knows of the site's user. It needs neither the frame nor the agent, so a sign-in or a sign-out
// counts also while the chat is closed or the agent is down.
const CHECK_MS = 1000;
/** For a guest whose chat is not loaded. Asking for a token can cost the site a request. */
const IDLE_CHECK_MS = 5000;

type Area = "localStorage" | "sessionStorage";

/** Stands in where a browser stores nothing. Each page then has a new guest. */
const unstored = new Map<string, string | undefined>();

export function read(area: Area, key: string): string | undefined {
  try {
    return unstored.has(key) ? unstored.get(key) : (window[area].getItem(key) ?? undefined);
  } catch {
    return undefined;
  }
}

export function write(area: Area, key: string, text: string | undefined): void {
  try {
    if (text === undefined) window[area].removeItem(key);
    else window[area].setItem(key, text);
  } catch {
    unstored.set(key, text);
  }
}

const site = window as { agentfoldToken?(): string | undefined | Promise<string | undefined> };

/** Empty for a visitor whom the site has not signed in, and undefined on a site that signs nobody in. */
export async function siteToken(): Promise<string | undefined> {
  try {
    return site.agentfoldToken && ((await site.agentfoldToken()) || "");
  } catch {
    // Sign-in libraries throw when nobody is signed in.
    return "";
  }
}

/** The same for a token that has been renewed. */
function subjectOf(token = ""): string {
  try {
    const payload = (token.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    return `${JSON.parse(atob(payload)).sub}`;
  } catch {
    return token.slice(-6);
  }
}

interface Watcher {
  isChatLoaded(): boolean;
  onChange(): void;
}

/** A visit lasts from one change of user to the next. Its id is stored, so all of the site's tabs and pages share it. */
export function watchVisits(key: string, watcher: Watcher): { current(): string | undefined; check(): Promise<void> } {
  const stored = (): { id?: string; subject?: string } => JSON.parse(read("localStorage", key) ?? "{}");
  let current = stored().id;
  let seen: string | undefined;
  let checking: Promise<void> | undefined;
  let checkedAt = 0;

  async function look(): Promise<void> {
    const subject = subjectOf(await siteToken());
    // A page that has only just loaded may not know its user yet.
    const isKnown = !!subject || seen !== undefined || watcher.isChatLoaded();
    // Only what is news to this page counts, or a tab with a stale token would undo the others' change for ever.
    if (isKnown && subject !== seen && subject !== (stored().subject ?? ""))
      write("localStorage", key, JSON.stringify({ id: crypto.getRandomValues(new Uint32Array(2)).join("-"), subject }));
    if (isKnown) seen = subject;
    checkedAt = Date.now();
    if (current === stored().id) return;
    current = stored().id;
    watcher.onChange();
  }
  const check = (): Promise<void> => (checking ??= look().finally(() => (checking = undefined)));

  setInterval(() => {
    const isDue = seen || watcher.isChatLoaded() || Date.now() - checkedAt >= IDLE_CHECK_MS;
    if (isDue && !document.hidden) void check();
  }, CHECK_MS);
  document.addEventListener("visibilitychange", check);
  addEventListener("load", check);
  addEventListener("storage", (event) => event.key === key && check());
  void check();
  return { current: () => current, check };
}
