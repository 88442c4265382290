import type { Node } from "typescript/ast";
import type { ErrorCode } from "../../core/errors/codes/all.ts";

/** Something wrong with one tool. It becomes a diagnostic, and the other tools are still read. */
export class Problem extends Error {
  readonly code: ErrorCode;
  node: Node | undefined;

  constructor(code: ErrorCode, message: string, node?: Node) {
    super(message);
    this.code = code;
    this.node = node;
  }
}

/** A type that JSON cannot carry. Where it is optional, it is left out. */
export class Unsendable extends Problem {
  constructor(what: string) {
    super("unsupported-type", `has ${what}`);
  }
}
