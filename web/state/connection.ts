import { signal } from "@preact/signals";
import { ApiError, createClient, type Me } from "agentfold/client";
import { appUrl } from "./page.ts";

const RETRY_FOR_MS = 5000;

export const me = signal<Me | undefined>();
export const isOffline = signal(false);
export const needsSignIn = signal(false);

/** Every request tells the shell whether the server is there, and whether it still knows the user. */
const observedFetch: typeof fetch = async (url, options) => {
  const response = await fetch(url, options).catch((error: unknown) => {
    if (error instanceof TypeError) isOffline.value = true;
    throw error;
  });
  isOffline.value = [502, 503, 504].includes(response.status);
  if (response.status === 401) needsSignIn.value = true;
  return response;
};

export const client = createClient({ url: appUrl, fetch: observedFetch, retryForMs: RETRY_FOR_MS });

export async function identify(): Promise<void> {
  try {
    me.value = await client.me();
    needsSignIn.value = false;
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 401)) throw error;
  }
}

/** Drafts and whatever is on screen go too. */
function forgetUser(): void {
  for (const key of Object.keys(sessionStorage)) if (key.startsWith("agentfold.")) sessionStorage.removeItem(key);
  history.replaceState(null, "", location.pathname);
  location.reload();
}

const signOuts = new BroadcastChannel(`agentfold.sign-out ${appUrl}`);
signOuts.onmessage = forgetUser;

export async function signOut(): Promise<void> {
  await client.signOut();
  signOuts.postMessage(null);
  forgetUser();
}
