import fs from "node:fs";
import path from "node:path";
import { chooseModel } from "../../core/config/providers.ts";
import { SUGGESTED_MODELS } from "../../core/config/suggested-models.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { print, printJson, tell } from "../output.ts";
import { createFiles } from "../scaffold/files.ts";
import { install } from "../scaffold/install.ts";
import { type Choices, filesOf, keyVariableOf, packagesOf, TEMPLATES, type Template } from "../scaffold/templates.ts";
import { type Command, chooseFrom, EXIT, expectWords, JSON_FLAG, type Verb } from "../verb.ts";

function refusing<Value>(folder: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    const message = `No agent can be created in ${folder}: ${messageOf(error)}. Choose another folder.`;
    throw new AgentfoldError("cannot-write", message);
  }
}

async function choose(command: Command): Promise<Choices> {
  const canAsk = process.stdin.isTTY && process.stderr.isTTY && !command.has("json");
  const [name] = expectWords(command.words, canAsk ? "[DIR]" : "DIR");
  const [templateName, model] = [command.flag("template"), command.flag("model")];
  const template = templateName === undefined ? undefined : chooseFrom(TEMPLATES, templateName, "template");
  if (model !== undefined) chooseModel(model);
  function placeOf(given: string): string {
    const folder = path.resolve(command.flag("project") ?? ".", given);
    return refusing(folder, () => {
      if (fs.existsSync(folder) && fs.readdirSync(folder).some((entry) => entry !== ".git"))
        throw new Error("it is not empty");
      return folder;
    });
  }
  const folder = name === undefined ? undefined : placeOf(name);
  // A command that names its model is complete, so that a script behaves the same in a terminal.
  if (folder && (model || !canAsk))
    return { folder, template: template ?? (TEMPLATES.minimal as Template), model: model ?? "mock" };
  return (await import("../scaffold/interview.ts")).interview({ folder, template, model }, placeOf);
}

async function tryToInstall(folder: string): Promise<boolean> {
  tell("Installing agentfold and its types with npm…");
  try {
    await install(folder);
    return true;
  } catch (error) {
    tell(`${messageOf(error).trim()}\nThe agent runs without agentfold in its folder, but an editor lacks the types.`);
    return false;
  }
}

function nextSteps({ folder, template, model, key }: Choices, isInstalled: boolean): string {
  const [variable, provider] = [keyVariableOf(model), chooseModel(model).package];
  const place = path.relative(".", folder);
  const { agent, first, trial, start = "agentfold dev" } = template;
  const own = (words: string): string => `agentfold ${words}${agent ? ` --project ${agent}` : ""}`;
  const commands = [...(first ? [first] : []), own("test"), own(model === "mock" ? trial : 'invoke "Hello"'), start];
  const isLacking = provider || (!isInstalled && packagesOf(template).length);
  return [
    variable && !key && !process.env[variable] ? `Put your ${variable} in ${agent ?? "its "}.env. Then:` : "Next:",
    ...(place ? [`  cd ${/^[\w./\\-]+$/.test(place) ? place : JSON.stringify(place)}`] : []),
    ...(isLacking ? [`  npm install ${provider ?? ""}`.trimEnd()] : []),
    ...commands.map((line) => `  ${isInstalled ? line.replace(/^agentfold/, "npx $&") : line}`),
  ].join("\n");
}

export const verb: Verb = {
  usage: ["new DIR"],
  about: [
    "Creates an agent that runs and passes its tests at once. In a terminal and with no --model, it asks.\n",
    ...Object.entries(TEMPLATES).map(([name, { about }]) => `  ${name.padEnd(12)}${about}`),
  ].join("\n"),
  flags: {
    model: { value: "MODEL", help: `Such as ${SUGGESTED_MODELS.openai} (default: mock, which needs no key)` },
    template: { value: "NAME", help: "One of the above (default: minimal)" },
    "no-install": { help: "Do not install agentfold into the folder, which editors need for its types" },
    ...JSON_FLAG,
  },
  async run(command) {
    const choices = await choose(command);
    const { folder } = choices;
    const files = refusing(folder, () => createFiles(folder, filesOf(choices)));
    const installed = !command.has("no-install") && (await tryToInstall(folder));
    if (command.has("json")) printJson({ folder, files, installed });
    else print(`Created ${folder}`);
    tell(nextSteps(choices, installed));
    return EXIT.done;
  },
};
