// What passes between a program's thread and the process. The program can write any of its replies, so none is trusted.

export interface Start {
  is: "start";
  code: string;
  memoryBytes: number;
  /** Of all its arguments together, and of its result. */
  mostBytes: number;
  mostCalls: number;
}

interface Settle {
  is: "settle";
  id: number;
  /** The result, or `{ status, message }`. */
  json: string;
  isError: boolean;
}

/** `now` is all that the program knows of the time. Orders are sent in lists, and carried out one by one. */
export type Order = (Start | Settle) & { now: number };

export interface Request {
  id: number;
  /** With "timer", the arguments are `{ ms }`. */
  of: "tools" | "files" | "timer";
  name: string;
  arguments: unknown;
}

export type Ending = { logs: string[] } & ({ result: unknown } | { error: string });

/** Sent when the program can get no further. */
export interface Reply {
  /** Each is the JSON of a `Request`. */
  requests: string[];
  /** In the first: the tools that its source names. */
  named?: string[];
  ending?: Ending;
  /** By the thread's own clock, which a busy process does not hold up. */
  tookMs?: number;
  /** With an ending: whether the thread has grown too much to be worth keeping. */
  isSpent?: boolean;
}
