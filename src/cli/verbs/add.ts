import { findProject } from "../../compiler/agents/find-project.ts";
import { build } from "../../compiler/build/build.ts";
import { formatDiagnostics } from "../../compiler/project/report.ts";
import { type Diagnostic, hasErrors } from "../../core/errors/diagnostic.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import { readTestSetup } from "../../testing/test-build.ts";
import { print, printJson, tell, tellDiagnostics } from "../output.ts";
import { checkIsProject } from "../project.ts";
import { checkName, createFiles, removeFiles, replaceFiles } from "../scaffold/files.ts";
import { KINDS } from "../scaffold/kinds.ts";
import { chooseFrom, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

const isSame = (a: Diagnostic, b: Diagnostic): boolean => a.file === b.file && a.message === b.message;

export const verb: Verb = {
  usage: ["add KIND NAME", "add api FILE"],
  about: [
    "Adds a working example to the agent, for you to change. It overwrites nothing.\n",
    ...Object.entries(KINDS).map(([name, { about }]) => `  ${name.padEnd(13)}${about}`),
  ].join("\n"),
  flags: JSON_FLAG,
  async run(command) {
    const [kind = "", name = ""] = expectWords(command.words, "KIND", "NAME");
    const { make, takesFile } = chooseFrom(KINDS, kind, "kind");
    if (!takesFile) checkName(name);
    const setup = readTestSetup(command.flag("project") ?? ".", command.flag("environment"), "test");
    const { root } = setup;
    checkIsProject(setup);
    const check = (): Promise<Diagnostic[]> => build(findProject(root), { ...setup, toolsOnly: true });
    const before = await check();
    const made = await make(name, root);
    const files = createFiles(root, made.files);
    const changed = Object.keys(made.changes ?? {});
    const earlier = replaceFiles(root, made.changes ?? {});
    const news = (await check()).filter((diagnostic) => !before.some((old) => isSame(old, diagnostic)));
    // That one says what to install, and is no fault of the new file.
    const faults = news.filter(({ code }) => !["missing-package", "untested-package"].includes(code));
    if (hasErrors(faults)) {
      const problems = formatDiagnostics(root, news);
      removeFiles(root, files);
      replaceFiles(root, earlier);
      throw new AgentfoldError(
        "cannot-add",
        `${problems}\n\nNothing was added.${takesFile ? "" : " Choose another name."}`,
      );
    }
    tellDiagnostics(root, faults);
    if (command.has("json")) printJson({ files: [...files, ...changed] });
    else {
      if (files.length) print(`Created ${files.join(", ")}`);
      if (changed.length) print(`Changed ${changed.join(", ")}`);
    }
    if (made.note) tell(made.note);
    for (const { message } of news.filter((each) => !faults.includes(each))) tell(message);
    tell(`Try it:\n  agentfold ${made.next}`);
    return EXIT.done;
  },
};
