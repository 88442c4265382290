import { clean } from "../../compiler/build.ts";
import { print, tellDiagnostics } from "../output.ts";
import { workplaceOf } from "../project.ts";
import { EXIT, expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["clean"],
  about: "Removes .build. Nothing in .data is touched.",
  flags: {},
  async run(command) {
    expectWords(command.words);
    const { root, dataFolder } = workplaceOf(command);
    tellDiagnostics(root, await clean(root, dataFolder));
    print("Removed .build.");
    return EXIT.done;
  },
};
