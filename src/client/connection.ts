export interface ClientOptions {
  /** Where the agent is served, such as "http://127.0.0.1:8080". */
  url: string;
  /** A function is asked again for every request, so it can refresh the token. */
  token?: string | (() => string | Promise<string>);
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
}

/** The server refused a request. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

/** `fetch` reports every network failure as a TypeError. */
export const isPassing = (error: unknown): boolean =>
  error instanceof ApiError ? [502, 503, 504].includes(error.status) : error instanceof TypeError;

export class Connection {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async json<Value>(path: string, sending?: Sending): Promise<Value> {
    return (await this.send(path, sending)).json() as Promise<Value>;
  }

  /** Tries again after a network failure, but only if doing the request twice is harmless. */
  async send(path: string, sending: Sending = {}): Promise<Response> {
    const mayRepeat = !sending.method || !!sending.headers?.["idempotency-key"];
    const { url, query } = { ...this.#options, ...sending };
    const fields = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
    const search = fields.length ? `?${new URLSearchParams(fields)}` : "";
    // Both throw a TypeError for bad input, which must not pass for a network failure.
    const target = new URL(url.replace(/\/$/, "") + path + search, Reflect.get(globalThis, "location")?.href);
    const headers = new Headers(sending.headers);
    let giveUpAt: number | undefined;
    for (let failures = 0; ; failures++) {
      try {
        return await this.#sendOnce(target, headers, sending);
      } catch (error) {
        giveUpAt ??= Date.now() + (this.#options.retryForMs ?? 60_000);
        if (!mayRepeat || !isPassing(error) || Date.now() >= giveUpAt) throw error;
        await this.pause(failures, sending.signal);
      }
    }
  }

  async pause(failures: number, signal?: AbortSignal): Promise<void> {
    await new Promise((resolve) => setTimeout(resolve, Math.min(100 * 2 ** failures, 2000) * (0.5 + Math.random())));
    signal?.throwIfAborted();
  }

  async #sendOnce(target: URL, headers: Headers, { method, json, blob, signal }: Sending): Promise<Response> {
    const { token, fetch: send = fetch } = this.#options;
    if (token) headers.set("authorization", `Bearer ${typeof token === "string" ? token : await token()}`);
    if (json !== undefined) headers.set("content-type", "application/json");
    const response = await send(target, {
      method,
      headers,
      signal,
      body: json === undefined ? blob : JSON.stringify(json),
    });
    if (response.ok) return response;
    const body = (await response.json().catch(() => undefined)) as
      | { error?: { code?: string; message?: string } }
      | undefined;
    const { code = "http-error", message = `The server answered ${response.status}.` } = body?.error ?? {};
    throw new ApiError(response.status, code, message);
  }
}
