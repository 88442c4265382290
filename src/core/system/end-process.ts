/** Holds Node's own `process.exit` on the global object, once another function has taken its place. */
export const REAL_EXIT = Symbol.for("agentfold.exit");

/** Exits also where the project's code is kept from doing so. */
export function endProcess(status: number): never {
  const exit: typeof process.exit = Reflect.get(globalThis, REAL_EXIT) ?? process.exit;
  return exit(status);
}
