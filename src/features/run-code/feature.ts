import type { RunCodeConfig } from "../../core/config/feature-config.ts";
import { namesLike } from "../../core/config/remote-tools.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { takes } from "../../core/json/takes.ts";
import { parseDuration } from "../../core/time/duration.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { runTool } from "../../loading/run-tool.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";
import { READ_RESULT } from "../../runtime/model/weights.ts";
import { declare, INSTRUCTIONS } from "./declarations.ts";
import { fileTools } from "./files.ts";
import type { ProgramSetting } from "./program-script.ts";

const NAME = "run_code";
/** Each has a thread and may fill its memory. */
const MOST_AT_ONCE = 16;

export const createFeature: CreateFeature<RunCodeConfig> = (config, { env }) => {
  const { run_code: own = {}, ...forFiles } = fillIn(config, env, "toolOptions");
  const { tools: patterns, timeout = "30s", memoryBytes = 256 * 1024 * 1024, maxCalls = 10_000, ...policy } = own;
  const listed = namesLike(patterns ?? ["*"]);
  // The others work on what the model has been shown.
  const allows = ({ info, narrow }: Tool): boolean =>
    info.name !== NAME && !info.provider && !narrow && info.name !== READ_RESULT && listed.test(info.name);
  const setting: ProgramSetting = {
    files: fileTools(forFiles),
    allows,
    computeMs: parseDuration(timeout) ?? 0,
    memoryBytes,
    mostCalls: maxCalls,
  };
  const tool = runTool({
    ...policy,
    name: NAME,
    description: "Run a program that can call your tools. Gives what it returns and what it logs.",
    inputSchema: takes({ code: { type: "string", minLength: 1, description: "The body of an async function." } }),
    concurrency: MOST_AT_ONCE,
    timeout: Infinity,
    runsChild: true,
    async execute(args, context, site) {
      if (!site) throw new Error("A program works only in a run.");
      const [{ runScript }, { ProgramScript }] = await Promise.all([
        import("../workflows/driver.ts"),
        import("./program-script.ts"),
      ]);
      return runScript(
        ({ code }, replay, run) => new ProgramScript(String(code), replay, run, site, setting),
        args,
        context,
        site,
      );
    },
  });
  return { tools: [{ ...tool, declare: (tools) => declare(tools.filter(allows)) }], instructions: INSTRUCTIONS };
};
