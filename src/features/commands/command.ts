import type { CommandContext, CommandInfo } from "../../core/api/command.ts";
import type { CommandAction } from "../../core/api/run.ts";
import type { Sessions } from "../../engine/sessions.ts";
import type { Caller } from "../../runtime/access/rules.ts";
import type { DrivenRun, LoopHost } from "../../runtime/runs/host.ts";

export interface Answer {
  text: string;
  action?: CommandAction;
  /** The session's profile from here on. */
  profile?: string;
}

export type Outcome = Answer | { prompt: string; profile?: string };

/** A built-in command, or one of the project's. */
export interface ChatCommand extends CommandInfo {
  /** Whether it tells the client to go on in another session. */
  leavesSession?: boolean;
  /** Absent means everyone. For anyone else, the command does not exist. */
  isOpenTo?(caller: Caller, host: LoopHost): boolean;
  /** Throws, before anything is stored, if the arguments will not do. */
  check?(args: string): void;
  /** Set if it is the project's own code, which has a time limit and must not act twice. */
  file?: string;
  run(args: string, context: CommandContext, active: DrivenRun, sessions: Sessions): Outcome | Promise<Outcome>;
}
