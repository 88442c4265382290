import { clean } from "../../compiler/build.ts";
import { print, tellDiagnostics } from "../output.ts";
import { checkIsProject, workplaceOf } from "../project.ts";
import { EXIT, expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["clean"],
  about: "Removes .build. Nothing in .data is touched.",
  flags: {},
  async run(command) {
    expectWords(command.words);
    const workplace = workplaceOf(command);
    const { root, dataFolder } = workplace;
    // Other tools have a .build folder too.
    checkIsProject(workplace);
    tellDiagnostics(root, await clean(root, dataFolder));
    print("Removed .build.");
    return EXIT.done;
  },
};
