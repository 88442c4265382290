import type { ApprovalPredicate } from "../../../core/api/annotation.ts";
import type { ToolContext } from "../../../core/api/tool-context.ts";
import type { ToolInfo, ToolPolicy } from "../../../core/config/definition.ts";
import { Places } from "../places.ts";
import type { CallSite } from "../run-port.ts";
import type { ArgumentReader, Arguments } from "./argument-reader.ts";

export interface Tool extends Omit<ToolPolicy, "approval"> {
  info: ToolInfo;
  approval: boolean | ApprovalPredicate;
  computedDefaults?: string[][];
  resultSchema?: string;
  /** Such a tool can be called, but is offered only when the runtime sees a use for it. */
  isOnDemand?: boolean;
  /** Its bound in this process, if it has `concurrency`. */
  places?: Places;
  /** Set if the call's work is a child run, whose own calls take the places in its run. */
  runsChild?: boolean;
  reader(): Promise<ArgumentReader> | ArgumentReader;
  /** `site` is absent when the tool is called with no run. */
  execute(args: Arguments, context: ToolContext, site?: CallSite): unknown;
}

export const placesFor = ({ concurrency }: ToolPolicy): Places | undefined =>
  concurrency === undefined ? undefined : new Places(concurrency);
