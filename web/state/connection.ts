// Who is signed in. A browser has one cookie for all its tabs, so they all follow each change of user.

import { batch, computed, signal } from "@preact/signals";
import { type AgentClient, createClient, type Me } from "agentfold/client";
import { forgetKept, keepFor } from "./kept.ts";
import { appUrl } from "./page.ts";
import { go } from "./place.ts";
import { ignoring, RETRY_FOR_MS } from "./requests.ts";

/** From signing out until the next sign-in: "unconfirmed" while the server has not heard of it, then "confirmed". */
const SIGNED_OUT = `agentfold.signed-out ${appUrl}`;

export const me = signal<Me | undefined>();
export const isOffline = signal(false);
export const needsSignIn = signal(false);

/** Counts the users that have gone, so that a late answer to one of them changes nothing. */
let departures = 0;

/** Every request tells the shell whether the server is there, and whether it still knows the user. */
const observedFetch: typeof fetch = async (url, options) => {
  const atStart = departures;
  const response = await fetch(url, options).catch((error: unknown) => {
    if (error instanceof TypeError) isOffline.value = true;
    throw error;
  });
  isOffline.value = [502, 503, 504].includes(response.status);
  if (atStart !== departures) return response;
  if (response.status === 401) needsSignIn.value = true;
  if (response.status === 412) followChange();
  return response;
};

const clientFor = (owner?: string): AgentClient =>
  createClient({ url: appUrl, owner, fetch: observedFetch, retryForMs: RETRY_FOR_MS });

/** For signing in and out, which is done in nobody's name. */
const anonymous = clientFor();
const owner = computed(() => me.value?.owner);

/** Acts only for the user on screen: the server refuses it once the cookie is someone else's. */
export const client = computed(() => clientFor(owner.value));

/** Each message is the owner who is signed in now, or null after a sign-out. */
const otherTabs = new BroadcastChannel(`agentfold.user ${appUrl}`);

function leavePlace(): void {
  history.replaceState(null, "", `${location.pathname}#/`);
  go();
}

function forgetUser(): void {
  departures++;
  if (me.value) leavePlace();
  forgetKept();
  me.value = undefined;
  needsSignIn.value = true;
}

/** Another tab may have signed in, or the server may be back. */
export const notice = (): void => void identify().catch(() => {});

function followChange(): void {
  batch(forgetUser);
  notice();
}

otherTabs.onmessage = ({ data }) => {
  if (data === null) batch(forgetUser);
  else if (me.value && data !== owner.value) followChange();
  else if (needsSignIn.value) notice();
};

async function confirmSignOut(): Promise<void> {
  if (localStorage.getItem(SIGNED_OUT) !== "unconfirmed") return;
  await anonymous.signOut();
  localStorage.setItem(SIGNED_OUT, "confirmed");
}

export async function identify(): Promise<void> {
  const atStart = departures;
  if (localStorage.getItem(SIGNED_OUT) && !me.value) forgetKept();
  await confirmSignOut();
  const found = await anonymous.me().catch(ignoring(401));
  if (!found || atStart !== departures) return;
  localStorage.removeItem(SIGNED_OUT);
  batch(() => {
    if (keepFor(found.owner)) {
      departures++;
      leavePlace();
    }
    me.value = found;
    needsSignIn.value = false;
  });
  otherTabs.postMessage(found.owner);
}

export async function signIn(token: string): Promise<void> {
  await confirmSignOut();
  await anonymous.signIn(token);
  await identify();
}

/** After a sign-out the provider must ask who it is, or it would let the next person in as the last. */
export async function signInWithProvider(): Promise<void> {
  await confirmSignOut();
  const prompt = localStorage.getItem(SIGNED_OUT) ? "login" : undefined;
  location.assign(await anonymous.signInUrl({ app: appUrl, place: location.hash.slice(1), prompt }));
}

/** What the sign-in screen tells the user who has just left. */
export const farewell = signal<string | undefined>();

/** Holds at once in every tab. A server that cannot be reached is told before anything else is asked of it. */
export async function signOut(): Promise<void> {
  localStorage.setItem(SIGNED_OUT, "unconfirmed");
  otherTabs.postMessage(null);
  batch(forgetUser);
  await confirmSignOut().catch(() => {});
}
