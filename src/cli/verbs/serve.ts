import { builtFileUrl } from "../../compiler/workplace.ts";
import { buildIfStale, workplaceOf } from "../project.ts";
import { expectWords, usageError, type Verb } from "../verb.ts";

export const verb: Verb = {
  usage: ["serve"],
  about: "Builds if needed, then runs .build/app/app.mjs.",
  flags: {
    port: { value: "N", help: "Default: PORT, then 8080" },
    host: { value: "HOST", help: "Default: HOST, then 127.0.0.1. Another address needs a token." },
  },
  async run(command) {
    expectWords(command.words);
    const [port, host] = [command.flag("port"), command.flag("host")];
    if (port !== undefined && !(/^\d+$/.test(port) && Number(port) <= 65_535))
      throw usageError("--port needs a number from 0 to 65535.");
    const workplace = workplaceOf(command);
    await buildIfStale(workplace);
    process.chdir(workplace.root);
    Object.assign(process.env, port && { PORT: port }, host && { HOST: host });
    await import(builtFileUrl(workplace.root, "app.mjs"));
    return undefined;
  },
};
