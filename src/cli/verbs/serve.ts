import { builtFileUrl } from "../../compiler/build/import-build.ts";
import { outputOf } from "../../compiler/build/options.ts";
import { ADDRESS_FLAGS, addressVariables } from "../address-flags.ts";
import { buildIfStale, projectSetupOf } from "../project.ts";
import { expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["serve"],
  about: "Runs the server. If .build/app is missing, stale or for another environment, it builds beside it.",
  flags: ADDRESS_FLAGS,
  async run(command) {
    expectWords(command.words);
    const address = addressVariables(command);
    const setup = projectSetupOf(command);
    await buildIfStale(setup);
    process.chdir(setup.root);
    Object.assign(process.env, address, { AGENTFOLD_ENV: setup.environment });
    await import(builtFileUrl(setup.root, "app.mjs", outputOf(setup)));
    return undefined;
  },
};
