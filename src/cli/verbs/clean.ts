import { clean } from "../../compiler/build/write-build.ts";
import { print, tellDiagnostics } from "../output.ts";
import { checkIsProject, projectSetupOf } from "../project.ts";
import { EXIT, expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["clean"],
  about: "Removes .build. Nothing in .data is touched.",
  flags: {},
  async run(command) {
    expectWords(command.words);
    const setup = projectSetupOf(command);
    const { root, dataFolder } = setup;
    // Other tools have a .build folder too.
    checkIsProject(setup);
    tellDiagnostics(root, await clean(root, dataFolder));
    print("Removed .build.");
    return EXIT.done;
  },
};
