import { builtFileUrl } from "../../compiler/workplace.ts";
import { ADDRESS_FLAGS, addressVariables } from "../address-flags.ts";
import { buildIfStale, workplaceOf } from "../project.ts";
import { expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["serve"],
  about: "Builds if needed, then runs .build/app/app.mjs.",
  flags: ADDRESS_FLAGS,
  async run(command) {
    expectWords(command.words);
    const address = addressVariables(command);
    const workplace = workplaceOf(command);
    await buildIfStale(workplace);
    process.chdir(workplace.root);
    Object.assign(process.env, address);
    await import(builtFileUrl(workplace.root, "app.mjs"));
    return undefined;
  },
};
