// One program in its isolate. It sees no real clock and no real randomness, so it does the same each time.
import { JSException, type JSValueHandle, MAX_STACK_SIZE, QuickJS, type QuickJSOptions } from "quickjs-wasi";
import { HELPERS } from "./helpers.ts";
import type { Ending, Order, Reply, Start } from "./messages.ts";
import { compile, FILE } from "./source.ts";

/** The build bundles `guest.ts` and `guest-url.ts` into these. */
declare const AGENTFOLD_GUEST: string;
declare const AGENTFOLD_GUEST_URL: string;

/** The compiled modules. */
export type Engine = Pick<QuickJSOptions, "wasm" | "extensions">;

const MIB = 1024 * 1024;
const [KEPT_LOG, MOST_LOGGED] = [20_000, 10 * MIB];
const LONGEST_ERROR = 2000;
const CONTROLS = ["run", "settle", "describe", "ending"] as const;
const IN_PARTS = "Do the work in smaller parts.";
const SPENT_BYTES = 32 * MIB;

export class Program {
  readonly #start: Start;
  readonly #logs: string[] = [];
  /** Rejections that nothing has handled, by their promise. */
  readonly #unhandled = new Map<number, string>();
  #vm: QuickJS | undefined;
  readonly #controls = new Map<string, JSValueHandle>();
  #requests: string[] = [];
  #now = 0;
  #hasEnded = false;
  #calls = 0;
  #sentBytes = 0;
  #logged = 0;
  /** Why it has to end, whatever it catches. */
  #excess: string | undefined;

  constructor(start: Start) {
    this.#start = start;
  }

  /** Never rejects. */
  async carryOut(orders: Order[], engine: Engine): Promise<Reply> {
    let named: string[] | undefined;
    let json: string | undefined;
    let ending: Omit<Ending, "logs"> | undefined;
    try {
      for (const order of orders) {
        this.#now = order.now;
        if (order.is === "start") named = await this.#begin(engine);
        else this.#call("settle", `${order.id} ${Number(order.isError)}${order.json}`);
        this.#vm?.executePendingJobs();
        json = this.#hasEnded ? this.#call("ending") : undefined;
        if (json) break;
      }
      const [unhandled] = this.#unhandled.values();
      if (json && json.length > this.#start.mostBytes)
        throw new Error("Its result is too large. Return less, or write a file.");
      ending = json ? JSON.parse(json) : undefined;
      // A call may fail before the program comes to await it, so only now is it known that nothing will.
      if (ending && !("error" in ending) && unhandled)
        ending = { error: `${unhandled} (in a promise that it did not await)` };
    } catch (error) {
      ending = { error: this.#describe(error) };
    }
    if (this.#excess) ending = { error: this.#excess };
    const requests = this.#excess ? [] : this.#requests.splice(0);
    return ending ? { requests, named, ...this.#end(ending) } : { requests, named };
  }

  async #begin(engine: Engine): Promise<string[]> {
    const { expression, named } = compile(this.#start.code);
    const vm = await QuickJS.create({
      ...engine,
      memoryLimit: this.#start.memoryBytes,
      maxStackSize: MAX_STACK_SIZE,
      timezoneOffset: 0,
      interruptHandler: () => this.#excess !== undefined,
      onUnhandledRejection: (promise: JSValueHandle, reason: JSValueHandle, isHandled: boolean) => {
        if (isHandled) this.#unhandled.delete(promise.identity);
        else this.#unhandled.set(promise.identity, this.#call("describe", reason) ?? "");
      },
      // Its first reading also seeds Math.random.
      wasi: (memory: { buffer: ArrayBuffer }) => ({
        clock_time_get: (_id: number, _precision: bigint, at: number) => {
          new DataView(memory.buffer).setBigUint64(at, BigInt(this.#now) * 1_000_000n, true);
          return 0;
        },
      }),
    });
    this.#vm = vm;
    const host = vm.newFunction("host", (what, text) => {
      // The interrupt may take thousands of calls to come, and copying each one's text out would take seconds.
      const answer = this.#excess ? undefined : this.#answer(`${what}`, `${text}`);
      return answer === undefined ? vm.undefined : vm.newString(answer);
    });
    vm.setProp(vm.global, "host", host);
    const control = vm.evalCode(`${AGENTFOLD_GUEST};{ const taken = control; delete globalThis.control; taken }`);
    for (const name of CONTROLS) this.#controls.set(name, control.getProp(name));
    this.#call("run", vm.evalCode(expression, FILE));
    return named;
  }

  #call(name: (typeof CONTROLS)[number], given: JSValueHandle | string = ""): string | undefined {
    const vm = this.#vm as QuickJS;
    return vm.withScope(() => {
      const handle = typeof given === "string" ? vm.newString(given) : given;
      const result = vm.callFunction(this.#controls.get(name) as JSValueHandle, vm.undefined, handle);
      return result.isString ? result.toString() : undefined;
    });
  }

  #answer(what: string, text: string): string | undefined {
    if (what === "ended") this.#hasEnded = true;
    else if (what === "log") this.#log(text);
    else if (what === "request") this.#request(text);
    else if (what === "loadUrl") this.#vm?.evalCode(AGENTFOLD_GUEST_URL);
    else return JSON.stringify(HELPERS[what]?.(...((what === "parseCsv" ? [text] : JSON.parse(text)) as never[])));
    return undefined;
  }

  #request(json: string): void {
    const { mostCalls, mostBytes } = this.#start;
    this.#sentBytes += json.length;
    if (++this.#calls > mostCalls) this.#excess = `A program may make ${mostCalls} calls. ${IN_PARTS}`;
    else if (this.#sentBytes > mostBytes) this.#excess = `The arguments of its calls are too large. ${IN_PARTS}`;
    else this.#requests.push(json);
  }

  #log(line: string): void {
    const room = KEPT_LOG - this.#logged;
    this.#logged += line.length + 1;
    if (room > 0) this.#logs.push(line.slice(0, room).toWellFormed());
    if (this.#logged > MOST_LOGGED)
      this.#excess = `It has logged over ${MOST_LOGGED / MIB} MiB. Log less, or write a file.`;
  }

  #describe(error: unknown): string {
    const { name, message } = error as Error;
    if (/out of memory/.test(message))
      return `It needs more than ${Math.round(this.#start.memoryBytes / MIB)} MiB of memory.`;
    return error instanceof JSException || error instanceof RangeError ? `${name}: ${message}` : message;
  }

  #end(ending: Omit<Ending, "logs">): Pick<Reply, "ending" | "isSpent"> {
    const cut = this.#logged > KEPT_LOG + 1 ? [`[${this.#logged - KEPT_LOG} more characters were logged.]`] : [];
    const error = "error" in ending ? { error: String(ending.error).slice(0, LONGEST_ERROR) } : {};
    // Each isolate has a memory of its own, which goes when nothing refers to it.
    const isSpent = "error" in ending || (this.#vm?.getLinearMemorySize() ?? 0) > SPENT_BYTES;
    return { ending: { ...ending, ...error, logs: [...this.#logs, ...cut] } as Ending, isSpent };
  }
}
