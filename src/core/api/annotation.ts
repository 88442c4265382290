import type { ToolContext } from "./tool-context.ts";

// biome-ignore lint/suspicious/noExplicitAny: a decorator's options cannot see the method's parameter types
export type ApprovalPredicate = (args: any, context: ToolContext<any>) => boolean | Promise<boolean>;

export interface AIToolOptions {
  name?: string;
  description?: string;
  /** Whether a person must approve a call. A predicate that throws means yes. */
  approval?: boolean | ApprovalPredicate;
  /** The roles that may approve. Implies `approval`. */
  approvers?: readonly string[];
  /** The tool exists only for users with one of these roles. */
  roles?: readonly string[];
  /** Whether a call may be repeated after a crash. */
  idempotent?: boolean;
  /** Whether models and MCP clients are kept from seeing and calling the tool. */
  hidden?: boolean;
  /** Whether a model gets a receipt at once, and the outcome in a later turn. */
  background?: boolean;
  /** How many calls of the tool execute at once in one process. */
  concurrency?: number;
  /** A duration such as "30s", or milliseconds. */
  timeout?: string | number;
}

/** Fits both standard decorators and `experimentalDecorators`. */
export type AIToolDecorator = (target: object, context: object | string | symbol, descriptor?: object) => void;

// Registered, because a tool bundle and the runtime each carry a copy of this module.
const APPROVAL = Symbol.for("agentfold.approval");

/** Marks a method as a tool. The compiler reads the options; only an approval predicate is needed at run time. */
export function AITool(options?: string | AIToolOptions): AIToolDecorator;
export function AITool(target: object, context: object | string | symbol, descriptor?: object): void;
export function AITool(first?: string | object, context?: unknown): AIToolDecorator | undefined {
  if (context !== undefined) return undefined;
  const approval = typeof first === "object" ? (first as AIToolOptions).approval : undefined;
  return (target, _context, descriptor) => {
    const method: object = (descriptor as PropertyDescriptor | undefined)?.value ?? target;
    Object.defineProperty(method, APPROVAL, { value: approval, configurable: true });
  };
}

export const approvalOf = (method: object): AIToolOptions["approval"] => Reflect.get(method, APPROVAL);
