import {
  type CallToolResult,
  Client,
  type FetchLike,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import type { Log } from "../../core/api/run.ts";
import type { McpServerSettings } from "../../core/config/feature-config.ts";
import { VERSION } from "../../core/system/version.ts";
import { timerDelay } from "../../core/time/duration.ts";
import { causesOf, challengeIn, NotRun, neverConnected, reasonOf } from "../../loading/remote/failures.ts";
import { Interrupted } from "../../runtime/calls/tools/invoke.ts";
import type { TraceCarrier } from "../../runtime/log/entries.ts";
import { httpTransport, REPLY_LOST, stdioTransport } from "./transports.ts";

export interface Target {
  settings: McpServerSettings;
  cwd: string;
  token?: string;
  fetch?: FetchLike;
  log: Log;
}

/** Looser than the protocol, so that one malformed tool does not take the others with it. */
const Listed = z.object({
  name: z.string(),
  description: z.catch(z.optional(z.string()), undefined),
  inputSchema: z.optional(z.unknown()),
  annotations: z.catch(z.optional(z.object({ readOnlyHint: z.optional(z.boolean()) })), undefined),
});
const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.nullish(z.string()) });

export type ListedTool = z.infer<typeof Listed>;

export interface Call {
  trace?: TraceCarrier;
  tool: ListedTool;
  arguments: Record<string, unknown>;
  signal: AbortSignal;
  onProgress(message: string): void;
}

interface Listeners {
  onChange(): void;
  /** The session takes no more requests. */
  onStale(): void;
  onClose(): void;
}

const MOST_PAGES = 1000;
const GOODBYE_MS = 1000;

/** Undefined if the server may have acted on the request. */
function refusalIn(error: unknown): NotRun | undefined {
  if (error instanceof SdkHttpError) {
    const { status } = error;
    // A server that has forgotten the session should say 404, and many say 400.
    const isStale = status === 404 || status === 400;
    return status < 500 ? new NotRun(`The server refused the request with HTTP ${status}.`, isStale) : undefined;
  }
  const isUnsent = (error instanceof SdkError && error.code === SdkErrorCode.NotConnected) || neverConnected(error);
  return isUnsent
    ? new NotRun("The server is not there.", true)
    : causesOf(error).find((cause) => cause instanceof NotRun);
}

/** One process of a server, or one session with it. */
export class Session {
  readonly #target: Target;
  readonly #listeners: Listeners;
  #client!: Client;
  #transport: { close(): Promise<void> } | undefined;
  #requests = 0;
  #isStale = false;
  #closing: Promise<void> | undefined;

  constructor(target: Target, listeners: Listeners) {
    this.#target = target;
    this.#listeners = listeners;
  }

  async connect(timeout: number): Promise<void> {
    const lastWords: string[] = [];
    // Asking a process which revision it speaks means starting it twice, so it gets the older handshake first.
    const [first, second] = this.#target.settings.command
      ? (["legacy", "auto"] as const)
      : (["auto", "legacy"] as const);
    try {
      await this.#shakeHands(first, timeout, lastWords).catch((error: unknown) => {
        const wasMisunderstood =
          error instanceof ProtocolError || (error instanceof SdkHttpError && error.status >= 500);
        if (!wasMisunderstood || this.#closing) throw error;
        return this.#shakeHands(second, timeout, lastWords);
      });
    } catch (error) {
      await this.close();
      throw lastWords.length ? new Error(`${reasonOf(error)}. It wrote: ${lastWords.join("\n")}`) : error;
    }
    this.#client.onclose = () => this.#retire();
  }

  /** Every tool once, even if the pages overlap or never end. */
  async list(timeout: number): Promise<ListedTool[]> {
    const tools = new Map<string, ListedTool>();
    const cursors = new Set<string | undefined>();
    if (!this.#client.getServerCapabilities()?.tools) return [];
    for (let cursor: string | undefined; !cursors.has(cursor) && cursors.size < MOST_PAGES; ) {
      cursors.add(cursor);
      const request = { method: "tools/list", params: cursor === undefined ? {} : { cursor } };
      const page = await this.#send(() => this.#client.request(request, Page, { timeout }));
      for (const { data } of page.tools.map((tool) => Listed.safeParse(tool))) if (data) tools.set(data.name, data);
      cursor = page.nextCursor ?? undefined;
    }
    return [...tools.values()];
  }

  async call({
    tool: { name, inputSchema },
    arguments: args,
    trace,
    signal,
    onProgress,
  }: Call): Promise<CallToolResult> {
    try {
      return await this.#send(() =>
        this.#client.callTool(
          { name, arguments: args, ...(trace && { _meta: { ...trace } }) },
          {
            signal,
            // The tool's own timeout aborts the signal.
            timeout: timerDelay(Infinity),
            // With no output schema: the result of a call that has run is passed on as it is.
            toolDefinition: { name, inputSchema: inputSchema ?? {} } as Tool,
            onprogress: ({ message, progress, total }) =>
              onProgress(message ?? (total ? `${progress} of ${total}` : String(progress))),
          },
        ),
      );
    } catch (error) {
      const isAnswer = error instanceof ProtocolError && error.code !== REPLY_LOST;
      if (isAnswer || error instanceof NotRun || challengeIn(error) || signal.aborted) throw error;
      this.#target.log.warn("An MCP call got no usable reply.", { tool: name, reason: reasonOf(error) });
      throw new Interrupted("reply-lost", `The MCP server ${this.#target.settings.name} gave no usable reply.`);
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#end());
  }

  async #shakeHands(mode: "legacy" | "auto", timeout: number, lastWords: string[]): Promise<void> {
    const { settings, log } = this.#target;
    const say = (message: unknown): void => log.debug(String(message));
    this.#client = new Client(
      { name: "agentfold", version: VERSION },
      {
        versionNegotiation: { mode },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged: this.#listeners.onChange } },
        logger: { debug: say, warn: say },
      },
    );
    const transport = settings.command ? stdioTransport(this.#target, lastWords) : httpTransport(this.#target);
    this.#transport = transport;
    await this.#client.connect(transport, { timeout });
  }

  async #send<Value>(request: () => Promise<Value>): Promise<Value> {
    if (this.#isStale) throw new NotRun("The server is not there.", true);
    this.#requests++;
    try {
      return await request();
    } catch (error) {
      const refusal = refusalIn(error);
      if (refusal?.isStale) this.#retire();
      throw refusal ?? error;
    } finally {
      this.#requests--;
      if (this.#isStale) this.#retire();
    }
  }

  /** Closing at once would leave the other requests' outcome unknown. */
  #retire(): void {
    if (!this.#isStale) this.#listeners.onStale();
    this.#isStale = true;
    if (!this.#requests) void this.close();
  }

  async #end(): Promise<void> {
    const transport = this.#transport;
    if (transport instanceof StreamableHTTPClientTransport && !this.#isStale) {
      const giveUp = setTimeout(() => transport.close(), GOODBYE_MS);
      // A server that does not hear of the end forgets the session by itself.
      await transport.terminateSession().catch(() => {});
      clearTimeout(giveUp);
    }
    await transport?.close();
    this.#listeners.onClose();
  }
}
