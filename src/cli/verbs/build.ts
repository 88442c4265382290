import { findProject } from "../../compiler/agents/find-project.ts";
import { build } from "../../compiler/build/build.ts";
import { errorsAmong, hasErrors } from "../../core/errors/diagnostic.ts";
import { counted, print, printJson, tell, tellDiagnostics } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["build"],
  about: 'Checks the folder, reports every problem, and writes .build/app. Start that with "node .build/app/app.mjs".',
  flags: JSON_FLAG,
  async run(command) {
    expectWords(command.words);
    const setup = projectSetupOf(command);
    const diagnostics = await build(findProject(setup.root), { ...setup, forServer: true });
    const ok = !hasErrors(diagnostics);
    if (command.has("json")) printJson({ ok, diagnostics });
    else {
      tellDiagnostics(setup.root, diagnostics);
      if (ok) print(`Built .build/app for ${setup.environment}.`);
      else tell(`${counted(errorsAmong(diagnostics).length, "error")}. The output is unchanged.`);
    }
    return ok ? EXIT.done : EXIT.failed;
  },
};
