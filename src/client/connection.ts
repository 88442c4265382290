export interface ClientOptions {
  /** Where the agent is served, such as "http://127.0.0.1:8080". */
  url: string;
  /** A function is asked again for every request, so it can refresh the token. */
  token?: string | (() => string | Promise<string>);
  /** Whom the requests are meant for, as `me()` names them. The server refuses them if the credential is someone else's. */
  owner?: string;
  /** How long to keep trying while the server cannot be reached. Default: 60,000. */
  retryForMs?: number;
  fetch?: typeof fetch;
}

export interface Sending {
  method?: string;
  query?: object;
  json?: unknown;
  blob?: Blob;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** Tries again after a 429 too. */
  outwaitsLimits?: boolean;
}

const LARGE_BYTES = 32 * 1024 * 1024;
/** Otherwise Node keeps the whole body in memory, in case it has to send it again. */
const SENT_ONCE = { redirect: "error", window: null } as const;

export interface Page {
  limit?: number;
  cursor?: string;
}

export const at = (collection: string, id: string, action = ""): string =>
  `/api/${collection}/${encodeURIComponent(id)}${action}`;

export const unread = (response: Response): Response => response;

/** The server refused a request. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly code: string;
  declare readonly details?: Record<string, unknown>;

  constructor(status: number, code: string, message: string, details?: Record<string, unknown>) {
    super(message);
    this.status = status;
    this.code = code;
    if (details) this.details = details;
  }
}

/** `fetch` reports every network failure as a TypeError. */
export const isPassing = (error: unknown): boolean =>
  error instanceof ApiError ? [502, 503, 504].includes(error.status) : error instanceof TypeError;

/** An attempt that lasted this long was probably cut off by a proxy, or by `fetch`, while the run was at work. */
const LONG_ATTEMPT_MS = 20_000;
const HEALTH_TIMEOUT_MS = 5000;

async function refusalOf(response: Response): Promise<ApiError> {
  const body = (await response.json().catch(() => undefined)) as
    | { error?: Partial<Pick<ApiError, "code" | "message" | "details">> }
    | undefined;
  const { code = "http-error", message = `The server answered ${response.status}.`, details } = body?.error ?? {};
  return new ApiError(response.status, code, message, details);
}

export class Connection {
  readonly #options: ClientOptions;
  readonly #base: string;

  constructor(options: ClientOptions) {
    const page: string | undefined = Reflect.get(globalThis, "location")?.href;
    const base = URL.canParse(options.url, page) ? new URL(options.url.replace(/\/*$/, "/"), page).href : "";
    // `fetch` would report this like a network failure, and the client would keep trying.
    if (!/^https?:/.test(base))
      throw new TypeError(`url must start with http:// or https://, unlike "${options.url}".`);
    this.#options = options;
    this.#base = base.slice(0, -1);
  }

  json<Value>(path: string, sending: Sending = {}): Promise<Value> {
    return this.send(path, sending, (response) => response.json() as Promise<Value>);
  }

  /** Tries again if the request or `read` meets a network failure, but only if doing it twice is harmless. */
  async send<Value>(
    path: string,
    sending: Sending,
    read: (response: Response) => Value | Promise<Value>,
  ): Promise<Value> {
    const { method, json, blob, signal, outwaitsLimits } = sending;
    const { token, owner, retryForMs = 60_000, fetch: send = fetch } = this.#options;
    const mayRepeat = !method || !!sending.headers?.["idempotency-key"];
    const fields = Object.entries(sending.query ?? {}).filter(([, value]) => value !== undefined);
    const target = this.#base + path + (fields.length ? `?${new URLSearchParams(fields)}` : "");
    // Bad input throws a TypeError too, so all that can meet it stays outside the `try`.
    const body = json === undefined ? blob : JSON.stringify(json);
    const isLarge = !!blob && blob.size > LARGE_BYTES;
    const headers = new Headers(sending.headers);
    if (json !== undefined) headers.set("content-type", "application/json");
    if (owner !== undefined) headers.set("agentfold-owner", encodeURIComponent(owner));
    let giveUpAt: number | undefined;
    for (let failures = 0; ; failures++) {
      if (token) headers.set("authorization", `Bearer ${typeof token === "string" ? token : await token()}`);
      const sentAt = Date.now();
      try {
        const response = await send(target, { method, headers, signal, body, ...(isLarge && SENT_ONCE) });
        if (!response.ok) throw await refusalOf(response);
        return await read(response);
      } catch (error) {
        const isLimited = outwaitsLimits && error instanceof ApiError && error.status === 429;
        if (!mayRepeat || !(isPassing(error) || isLimited)) throw error;
        const wasAtWork = Date.now() - sentAt >= LONG_ATTEMPT_MS && (await this.#isUp());
        if (wasAtWork || giveUpAt === undefined) giveUpAt = Date.now() + retryForMs;
        if (Date.now() >= giveUpAt) throw error;
        await this.pause(failures, signal);
      }
    }
  }

  async pause(failures: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    await new Promise<void>((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", done);
        resolve();
      };
      const timer = setTimeout(done, Math.min(100 * 2 ** failures, 2000) * (0.5 + Math.random()));
      signal?.addEventListener("abort", done);
    });
    signal?.throwIfAborted();
  }

  #isUp(): Promise<boolean> {
    const { fetch: send = fetch } = this.#options;
    return send(`${this.#base}/health`, { method: "HEAD", signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) }).then(
      ({ ok }) => ok,
      () => false,
    );
  }
}
