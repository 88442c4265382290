import type { Log } from "../../../core/api/run.ts";
import type { Arguments } from "../../../core/json/argument-reader.ts";
import { framesOf } from "../../../core/system/logger.ts";
import type { HookedCall } from "../hooks/tool-hooks.ts";
import type { Tool } from "./tool.ts";

const isLeftOut = (value: unknown, [key, ...rest]: string[]): boolean =>
  key !== undefined && (!Object.hasOwn(Object(value), key) || isLeftOut(Object(value)[key], rest));

/** What the tool's own `approval` says of a call. In doubt, it asks. */
export async function asksForApproval(
  { invocation, timeoutMs }: HookedCall,
  { approval, computedDefaults, info }: Tool,
  real: () => Arguments,
  args: Arguments,
  log: Log,
): Promise<boolean> {
  if (typeof approval === "boolean") return approval;
  // The predicate cannot be shown a default that only the function will compute.
  if (computedDefaults?.some((path) => isLeftOut(args, path))) return true;
  try {
    const work = (): unknown => approval(real(), invocation.context);
    return (
      (await invocation.within(timeoutMs, work, { source: `approval of ${info.name}`, isRepeatable: true })) !== false
    );
  } catch (error) {
    log.warn("An approval predicate failed, so the call asks.", { tool: info.name, at: framesOf(error) });
    return true;
  }
}
