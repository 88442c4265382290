import { type AsyncHook, createHook, executionAsyncResource } from "node:async_hooks";
import type { Activity } from "../../runtime/calls/tools/supervisor.ts";

/** Promises, timers and sockets: a few hundred turns' worth. */
const FOLLOWED_AT_FIRST = 200_000;
const OWNER = Symbol("owner");

interface Owned {
  [OWNER]?: Activity;
}

/**
 * Knows whose code is running. Following a call past its first `await` takes hooks that slow every promise in the
 * process, so they are on only for a while after the first call, and for good once something has gone wrong.
 * `AsyncLocalStorage` costs the same, and could not tell another thread of each change.
 */
export class Trail {
  current: Activity | undefined;
  readonly #outer: (Activity | undefined)[] = [];
  readonly #onChange: (activity: Activity | undefined) => void;
  #hook: AsyncHook | undefined;
  #left = FOLLOWED_AT_FIRST;

  constructor(onChange: (activity: Activity | undefined) => void) {
    this.#onChange = onChange;
  }

  ownerOf(promise: object): Activity | undefined {
    return (promise as Owned)[OWNER];
  }

  run<Value>(activity: Activity, work: () => Value): Value {
    if (!this.#hook && this.#left > 0) this.#follow();
    const outer = this.current;
    this.#enter(activity);
    try {
      return work();
    } finally {
      this.#enter(outer);
    }
  }

  followForGood(): void {
    this.#left = Infinity;
  }

  /** Call it from a timer, where no other callback is under way. */
  restIfDue(): void {
    if (!this.#hook || this.#left > 0) return;
    this.#hook.disable();
    this.#hook = undefined;
    this.#outer.length = 0;
    this.#enter(undefined);
  }

  #enter(activity: Activity | undefined): void {
    if (activity === this.current) return;
    this.current = activity;
    this.#onChange(activity);
  }

  #follow(): void {
    this.#hook = createHook({
      init: (_id, _type, _trigger, resource: Owned) => {
        this.#left--;
        // Node uses some resources again, such as the parsers of HTTP.
        if (this.current || resource[OWNER]) resource[OWNER] = this.current;
      },
      before: () => {
        this.#outer.push(this.current);
        this.#enter((executionAsyncResource() as Owned)[OWNER]);
      },
      after: () => this.#enter(this.#outer.pop()),
    }).enable();
  }
}
