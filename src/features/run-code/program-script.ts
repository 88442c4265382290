// A model's program, as a script that the workflows' driver replays.
import type { StepError } from "../../core/api/workflow.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { Arguments } from "../../core/json/argument-reader.ts";
import { isRecord } from "../../core/json/json-schema.ts";
import { isDeeperThan } from "../../core/json/to-json.ts";
import type { CallSite } from "../../runtime/calls/run-port.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import type { Toolbox } from "../../runtime/calls/tools/toolbox.ts";
import type { DrivenScript, ScriptRun } from "../workflows/driver.ts";
import { sleep } from "../workflows/operations/step.ts";
import { afterPromises, type Operation, type Replay } from "../workflows/replay.ts";
import type { Ending, Order, Reply, Request } from "./isolate/messages.ts";
import { Allowance, Isolate } from "./isolate.ts";
import { isRepeated } from "./repeats.ts";

export interface ProgramSetting {
  files: Toolbox;
  /** Whether programs may call a tool that the user has. */
  allows(tool: Tool): boolean;
  computeMs: number;
  memoryBytes: number;
  mostCalls: number;
}

const LONGEST_TIMER_MS = 5 * 60_000;
const MOST_ORDERS = 200;
const LOG_IN_ERROR = 2000;

export class ProgramScript implements DrivenScript {
  readonly isDisposable = true;
  /** The other thread mostly takes far less, but a timer may fire a millisecond early. */
  readonly answersWithinMs = 2;
  readonly #code: string;
  readonly #replay: Replay;
  readonly #run: ScriptRun;
  readonly #site: CallSite;
  readonly #setting: ProgramSetting;
  /** A replay has one of its own, so that a program is not charged twice for the same work. */
  readonly #allowances: Record<"fresh" | "replay", Allowance>;
  #isolate: Isolate | undefined;
  /** What the isolate has yet to be sent. */
  readonly #orders: Order[] = [];
  #end: { resolve(value: unknown): void; reject(error: Error): void } | undefined;

  constructor(code: string, replay: Replay, run: ScriptRun, site: CallSite, setting: ProgramSetting) {
    this.#code = code;
    this.#replay = replay;
    this.#run = run;
    this.#site = site;
    this.#setting = setting;
    this.#allowances = { fresh: new Allowance(setting.computeMs), replay: new Allowance(4 * setting.computeMs) };
  }

  start(): Promise<unknown> {
    const { memoryBytes, mostCalls } = this.#setting;
    const mostBytes = this.#run.host.limits.resultBytesPerRun;
    this.#isolate = new Isolate();
    this.#orders.push({ is: "start", code: this.#code, now: this.#replay.now, memoryBytes, mostBytes, mostCalls });
    return new Promise((resolve, reject) => {
      this.#end = { resolve, reject };
    });
  }

  async idle(isMoreReady: boolean): Promise<void> {
    // The result's reaction, which queues its order, comes first.
    await undefined;
    if (isMoreReady && this.#orders.length < MOST_ORDERS) return;
    const { isReplaying } = this.#replay;
    const reply = await (this.#isolate as Isolate).send(
      this.#orders.splice(0),
      this.#allowances[isReplaying ? "replay" : "fresh"],
    );
    try {
      if (reply.named && !isReplaying) await this.#checkNamed(reply.named);
      this.#take(reply);
    } catch (error) {
      this.#replay.end(error as Error);
    }
    if (reply.ending) await afterPromises();
  }

  close(): void {
    this.#isolate?.stop();
  }

  #take({ requests, ending }: Reply): void {
    for (const json of requests) {
      const request: Request = JSON.parse(json);
      const settle = (value: unknown, isError: boolean): void => {
        const { now } = this.#replay;
        this.#orders.push({ is: "settle", id: request.id, json: JSON.stringify(value ?? null), isError, now });
      };
      this.#replay.request(this.#operationOf(request)).then(
        (value) => settle(value, false),
        ({ status, step, message }: StepError) => settle({ status, message: `${step}: ${message}` }, true),
      );
    }
    if (ending) this.#conclude(ending);
  }

  #conclude(ending: Ending): void {
    const { logs } = ending;
    const logged = logs.length ? `\nIt had logged:\n${logs.join("\n").slice(-LOG_IN_ERROR)}\n` : "";
    if ("error" in ending) this.#end?.reject(new Error(ending.error + logged));
    else this.#end?.resolve({ result: ending.result ?? null, logs });
  }

  #find(toolbox: Toolbox, name: string): Tool | undefined {
    const tool = toolbox.find(name, this.#run.run.caller.user);
    return tool && this.#setting.allows(tool) ? tool : undefined;
  }

  /** A slip in the last line must not be found only after the calls before it. */
  async #checkNamed(named: string[]): Promise<void> {
    if (!named.length) return;
    const { host, run } = this.#run;
    const toolbox = await host.toolbox.completed({ caller: run.caller, secrets: host.secrets, wanted: named });
    // One that only stands in for a server that is down explains itself when it is called.
    const missing = named.find((name) => !this.#find(toolbox, name));
    if (missing === undefined) return;
    const names = toolbox.offeredTo(run.caller.user).flatMap(({ name }) => (this.#find(toolbox, name) ? name : []));
    throw new Error(
      `A program has no tool named "${missing.slice(0, 100)}".${didYouMean(missing, names)} No call was made.`,
    );
  }

  #operationOf({ of, name: given, arguments: args }: Request): Operation {
    const name = String(given).slice(0, 100).toWellFormed();
    const { host, run } = this.#run;
    if (!isRecord(args)) throw new Error(`Give the arguments of ${name} by name, in one object: ${name}({ … }).`);
    if (isDeeperThan(args, host.limits.nesting)) throw new Error(`The arguments of ${name} are nested too deeply.`);
    if (of === "timer") {
      const ms = Math.max(0, Number(args.ms) || 0);
      if (ms > LONGEST_TIMER_MS) throw new Error(`A timer may take ${LONGEST_TIMER_MS / 60_000} minutes at most.`);
      return sleep(this.#run, ms);
    }
    const tool = (): Tool | undefined => {
      const found =
        of === "files" ? this.#setting.files.find(name, run.caller.user) : this.#find(this.#run.host.toolbox, name);
      if (!found || (found.idempotent && !found.runsChild)) return found;
      return { ...found, asksAgain: (valid: Arguments) => isRepeated(this.#site, name, valid) };
    };
    return { name, arguments: args, identity: [of, args], tool };
  }
}
