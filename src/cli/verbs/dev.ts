import { ADDRESS_FLAGS, addressVariables } from "../address-flags.ts";
import { expectWords, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["dev"],
  about: "Serves the agent, reloads it when a file changes, and prints each run's steps.",
  flags: ADDRESS_FLAGS,
  async run(command) {
    expectWords(command.words);
    Object.assign(process.env, addressVariables(command));
    return (await import("../dev/develop.ts")).develop(command);
  },
};
