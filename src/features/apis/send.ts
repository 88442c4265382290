// Sends a request, follows its redirects, and repeats a read that is told when to come back.
import { setTimeout as sleep } from "node:timers/promises";
import { isReadOnly } from "../../core/config/api-config.ts";
import { retryAfter } from "../../core/time/retry-after.ts";
import { causesOf, challengeIn, NotRun, neverConnected, reasonOf } from "../../loading/remote/failures.ts";
import { Interrupted } from "../../runtime/calls/tools/invoke.ts";
import { type ApiRequest, USER_AGENT } from "./request.ts";

interface Sending {
  /** The API's. */
  name: string;
  /** It may add the user's token, so it is used only for the API's own origin. */
  fetch(url: URL, init: RequestInit): Promise<Response>;
  retries: number;
  signal: AbortSignal;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 5;
/** GitHub's limits answer 403. */
const TRY_LATER = [403, 429, 503];
/** A longer wait is the model's to decide on. */
const LONGEST_WAIT_MS = 60_000;

export const waitAskedBy = ({ headers }: Response): number | undefined => retryAfter(Object.fromEntries(headers), "");

/** `isFirst` is false once the API has answered with a redirect. */
async function once({ url, method, headers, body }: ApiRequest, sending: Sending, isFirst: boolean): Promise<Response> {
  const { name, signal } = sending;
  try {
    return await sending.fetch(url, { method, headers, body, signal, redirect: "manual" });
  } catch (error) {
    if (signal.aborted || challengeIn(error) || causesOf(error).some((cause) => cause instanceof NotRun)) throw error;
    const reason = reasonOf(error) || (causesOf(error).at(-1) as NodeJS.ErrnoException).code;
    if (isFirst && neverConnected(error))
      throw new NotRun(`${name} cannot be reached, so the call was not run: ${reason}`);
    throw new Interrupted("reply-lost", `${name} gave no usable reply: ${reason}.`);
  }
}

/** The request that a redirect asks for. One to another origin has nothing of the first but what it accepts. */
async function redirected(request: ApiRequest, status: number, url: URL, home: URL): Promise<ApiRequest> {
  const isRepeated = isReadOnly(request.method) || status === 307 || status === 308;
  const next = { ...request, url, ...(!isRepeated && { method: "GET", body: undefined }) };
  const isHome = url.origin === home.origin && request.url.origin === home.origin;
  const refuse = (why: string): Error =>
    new Error(`The API answered ${status} and pointed to ${url.origin}${url.pathname}, ${why}.`);
  // To turn it into a GET, as a browser does, would report a change that was never made.
  if (!isReadOnly(request.method) && (status === 301 || (isRepeated && !isHome)))
    throw refuse("and the request is not sent again. If the API has moved, correct its baseUrl");
  if (isHome) {
    for (const [name, value] of request.ownQuery) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
    next.headers = new Headers(request.headers);
    if (!isRepeated) next.headers.delete("content-type");
    return next;
  }
  if (!(await (await import("./elsewhere.ts")).mayLeadTo(home, url))) throw refuse("which is no public web address");
  for (const [name, value] of request.ownQuery)
    if (url.searchParams.has(name, value)) url.searchParams.delete(name, value);
  const headers = new Headers({ accept: request.headers.get("accept") ?? "*/*", "user-agent": USER_AGENT });
  return { ...next, headers, ownQuery: new URLSearchParams() };
}

async function followed(first: ApiRequest, given: Sending): Promise<Response> {
  let [request, sending] = [first, given];
  for (let redirects = 0; ; redirects++) {
    const response = await once(request, sending, !redirects);
    const location = response.headers.get("location");
    if (!REDIRECTS.includes(response.status) || !location || !URL.canParse(location, request.url.href)) return response;
    await response.body?.cancel();
    if (redirects === MOST_REDIRECTS) throw new Error(`${given.name} redirects more than ${MOST_REDIRECTS} times.`);
    request = await redirected(request, response.status, new URL(location, request.url), first.url);
    if (request.url.origin !== first.url.origin) sending = { ...given, fetch };
  }
}

export async function send(request: ApiRequest, sending: Sending): Promise<Response> {
  const { retries, signal } = sending;
  for (let attempt = 0; ; attempt++) {
    const response = await followed(request, sending);
    const mayRepeat = isReadOnly(request.method) && TRY_LATER.includes(response.status) && attempt < retries;
    const wait = mayRepeat ? waitAskedBy(response) : undefined;
    if (wait === undefined || wait > LONGEST_WAIT_MS) return response;
    await response.body?.cancel();
    await sleep(wait, undefined, { signal });
  }
}
