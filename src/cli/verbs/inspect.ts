import { type BuildCache, readRecord } from "../../compiler/output/state.ts";
import type { AgentInfo } from "../../core/agent-info.ts";
import { print, printJson } from "../output.ts";
import { buildIfStale, workplaceOf } from "../project.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

function describeTool({
  name,
  description,
  inputSchema,
  file,
  line,
  approval,
  approvers,
  roles,
  idempotent,
  isReadyMade,
}: AgentInfo["tools"][number]): string {
  const parameters = Object.keys(inputSchema.properties ?? {}).map((key) =>
    inputSchema.required?.includes(key) ? key : `${key}?`,
  );
  const notes = [
    `${file}:${line}`,
    approval &&
      `${approval === true ? "needs" : "may need"} approval${approvers ? ` by ${approvers.join(" or ")}` : ""}`,
    roles && `for ${roles.join(" or ")}`,
    idempotent && "idempotent",
    isReadyMade && "ready-made: its arguments and its own need for approval are read at start",
  ];
  return `  ${name}(${isReadyMade ? "…" : parameters.join(", ")})  ${notes.filter(Boolean).join("; ")}\n      ${description.split("\n")[0]}`;
}

export const verb: Verb = {
  usage: ["inspect"],
  about: "Shows the agent as its model will see it. None of the project's code is run. --json includes the schemas.",
  flags: JSON_FLAG,
  async run(command) {
    expectWords(command.words);
    const workplace = workplaceOf(command);
    await buildIfStale(workplace);
    const { info } = readRecord(workplace.root, "cache.json") as BuildCache;
    const { name, environment, model, fallback, tools } = info;
    if (command.has("json")) printJson(info);
    else {
      print(`${name} (${environment})\nModel: ${[model, ...fallback].join(", then ")}\nTools: ${tools.length}`);
      for (const tool of tools) print(describeTool(tool));
      if (info.skills.length) print(`Skills: ${info.skills.map((skill) => skill.name).join(", ")}`);
      for (const { id, model, description = "", tools } of info.subagents ?? []) {
        print(`\nSubagent ${id}: ${description.split("\n")[0]}\nModel: ${model}\nTools: ${tools.length}`);
        for (const tool of tools) print(describeTool(tool));
      }
    }
    return EXIT.done;
  },
};
