import type { ToolContext } from "./tool-context.ts";

/** Such as "90s" or "3d", or a number of milliseconds. */
export type Duration = string | number;

export interface StepOptions {
  /** Whether it is safe to run again when a crash has left its outcome unknown. */
  idempotent?: boolean;
  /** How often it runs again after it has thrown, with longer and longer pauses. */
  retries?: number;
  /** For each try. The default is `limits.toolTimeout`. */
  timeout?: Duration;
}

type Callable = (...parameters: never[]) => unknown;

// biome-ignore lint/suspicious/noConfusingVoidType: a step may return nothing
type Kept = string | number | boolean | bigint | null | undefined | void | Date | URL | ArrayBuffer | ArrayBufferView;

type Plain = Kept | readonly Plain[] | { readonly [key: string]: Plain };

/** A mere `name` and `message` do not make an error. */
type IsError<Value> = Value extends Error ? ("stack" extends keyof Value ? true : false) : false;

/** What comes back of a value that was stored: its data, without its methods. */
export type Stored<Value> = unknown extends Value
  ? Value
  : Value extends Plain
    ? Value
    : Value extends Callable | symbol
      ? undefined
      : IsError<Value> extends true
        ? { name: string; message: string }
        : Value extends { toJSON(): infer Json }
          ? Stored<Json>
          : Value extends ReadonlyMap<infer Key, infer Item>
            ? Map<Stored<Key>, Stored<Item>>
            : Value extends ReadonlySet<infer Item>
              ? Set<Stored<Item>>
              : Value extends readonly unknown[]
                ? { [Index in keyof Value]: Stored<Value[Index]> }
                : {
                    [Key in keyof Value as IsMethod<Value[Key]> extends true ? never : Exclude<Key, symbol>]: Stored<
                      Value[Key]
                    >;
                  };

type IsMethod<Member> = unknown extends Member
  ? false
  : [NonNullable<Member>] extends [never]
    ? false
    : [NonNullable<Member>] extends [Callable]
      ? true
      : false;

/** Text that a tool may well take as data, under a name that a context has too. */
type Commonplace = "runId" | "sessionId" | "callId" | "workspace" | "now";

/** Whether it is a context or a `Pick` of one. */
type IsContext<Parameter, Given = NonNullable<Parameter>> = unknown extends Parameter
  ? false
  : [keyof Given] extends [Commonplace]
    ? false
    : [keyof Given] extends [keyof ToolContext]
      ? [Given] extends [Pick<ToolContext, keyof Given & keyof ToolContext>]
        ? true
        : false
      : [Given[keyof Given & Operation]] extends [never]
        ? false
        : [Given[keyof Given & Operation]] extends [Callable]
          ? true
          : false;

type Operation =
  "step" | "call" | "generate" | "delegate" | "approve" | "ask" | "sleep" | "receive" | "callbackUrl" | "since";

/** A tool's parameters, less its context. */
export type ArgumentsOf<Parameters extends unknown[]> = Parameters extends []
  ? []
  : Parameters extends [infer First, ...infer Rest]
    ? IsContext<First> extends true
      ? ArgumentsOf<Rest>
      : [First, ...ArgumentsOf<Rest>]
    : "0" extends keyof Parameters
      ? Parameters extends [(infer First)?, ...infer Rest]
        ? IsContext<First> extends true
          ? ArgumentsOf<Rest>
          : [First?, ...ArgumentsOf<Rest>]
        : never
      : Parameters;

export type StepStatus = "error" | "rejected" | "expired" | "unknown" | "cancelled";

const BRAND = Symbol.for("agentfold.stepError");

/** What an operation of a workflow throws if it does not succeed. */
export class StepError extends Error {
  /** A project's bundle and the runtime each have a copy of this class. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return Object(value)[BRAND] === true;
  }

  override readonly name = "StepError";
  /** With "unknown", the operation may or may not have taken effect. */
  readonly status: StepStatus;
  /** The name of the step or tool. */
  readonly step: string;

  constructor(status: StepStatus, step: string, message: string) {
    super(message);
    this.status = status;
    this.step = step;
    Object.defineProperty(this, BRAND, { value: true });
  }
}

export interface SignalOptions {
  /** Whose runs it reaches. The default is the sender's tenant, and null means the runs that have none. */
  tenant?: string | null;
  /** With it, only this run can receive the signal. */
  runId?: string;
  idempotencyKey?: string;
}

export interface SignalReceipt {
  /** It is "kept" if no run waits for it yet, and "late", and so dropped, if the wait for it has timed out. */
  status: "delivered" | "kept" | "late";
  /** The run that it was delivered to. */
  runId?: string;
}
