import { counted, print, printJson } from "../output.ts";
import { checkIsProject, projectSetupOf } from "../project.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["doctor [--providers] [--mcp] [--apis]"],
  about: "Checks Node.js, the store, the build, variables and keys, and says how to fix each finding.",
  flags: {
    providers: { help: "Also send each model one short request" },
    mcp: { help: "Also connect to each MCP server" },
    apis: { help: "Also check that each API can be reached" },
    ...JSON_FLAG,
  },
  async run(command) {
    expectWords(command.words);
    const setup = projectSetupOf(command);
    checkIsProject(setup);
    const { examine } = await import("../doctor/examine.ts");
    const findings = await examine(setup, {
      providers: command.has("providers"),
      mcp: command.has("mcp"),
      apis: command.has("apis"),
    });
    const countOf = (status: string): number => findings.filter((finding) => finding.status === status).length;
    const ok = !countOf("error");
    if (command.has("json")) printJson({ ok, findings });
    else {
      for (const { status, check, message, fix } of findings)
        print(`${status.padEnd(9)}${check.padEnd(11)}${message}${fix ? `\n${" ".repeat(20)}Fix: ${fix}` : ""}`);
      print(`\n${counted(countOf("error"), "error")}, ${counted(countOf("warning"), "warning")}.`);
    }
    return ok ? EXIT.done : EXIT.failed;
  },
};
