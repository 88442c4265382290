import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { packageFile } from "../../compiler/package-files.ts";
import { AgentfoldError, messageOf } from "../../core/errors.ts";
import { chooseModel } from "../../core/providers.ts";
import { didYouMean } from "../../core/suggest.ts";
import { VERSION } from "../../core/version.ts";
import { print, tell } from "../output.ts";
import { EXIT, expectWords, usageError, type Verb } from "../verb.ts";

const TEMPLATES: Record<string, string> = { greeter: "sayHello name=Ada", shop: "findOrder orderId=A-1001" };

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    target: "es2023",
    module: "preserve",
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
  },
};

const toJsonFile = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

// Windows starts npm only through a shell. The arguments are fixed words, and the folder is given as cwd.
const npm = (cwd: string, ...args: string[]): boolean =>
  spawnSync("npm", [...args, "--loglevel=error"], {
    cwd,
    stdio: ["ignore", "ignore", "inherit"],
    shell: process.platform === "win32",
  }).status === 0;

/** Installs the running copy, and so never some other package that a registry has under this name. */
function install(folder: string): boolean {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-"));
  const tarball = `agentfold-${VERSION}.tgz`;
  try {
    const {
      scripts: _scripts,
      devDependencies: _development,
      ...manifest
    } = JSON.parse(fs.readFileSync(packageFile("../package.json"), "utf8"));
    fs.writeFileSync(path.join(scratch, "package.json"), toJsonFile(manifest));
    for (const name of [...manifest.files, "LICENSE", "README.md"])
      fs.cpSync(packageFile(`../${name}`), path.join(scratch, name), { recursive: true });
    if (!npm(scratch, "pack")) return false;
    fs.cpSync(path.join(scratch, tarball), path.join(folder, "vendor", tarball));
    return npm(folder, "install", "--no-audit", "--no-fund", `./vendor/${tarball}`);
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

function writeProject(folder: string, template: string, model: string, keyVariable: string | undefined): void {
  const name =
    path
      .basename(folder)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^-|-$/g, "") || "agent";
  const source = packageFile(`templates/${template}`);
  const settings = fs
    .readFileSync(path.join(source, "Agent.yaml"), "utf8")
    .replace(/^model: .*$/m, () => `model: ${/^[\w/.:@-]*\w$/.test(model) ? model : JSON.stringify(model)}`);
  fs.cpSync(source, folder, { recursive: true });
  const files = {
    "Agent.yaml": `# yaml-language-server: $schema=./node_modules/agentfold/dist/agent.schema.json\n${settings}`,
    "package.json": toJsonFile({
      name: name === "agentfold" ? "agent" : name,
      private: true,
      type: "module",
      scripts: { start: "agentfold serve" },
    }),
    "tsconfig.json": toJsonFile(TSCONFIG),
    ".gitignore": "node_modules/\n.build/\n.data/\n.env\n",
  };
  for (const [file, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, file), text);
  if (keyVariable) fs.writeFileSync(path.join(folder, ".env"), `${keyVariable}=\n`, { mode: 0o600 });
}

export const verb: Verb = {
  usage: ["new DIR"],
  about: "Creates an agent that runs at once, with no key.",
  flags: {
    model: { value: "MODEL", help: "Such as openai/gpt-5.1 (default: mock)" },
    template: { value: "NAME", help: "greeter (the default) or shop" },
    "no-install": { help: "Do not install agentfold into the folder, which editors need for its types" },
  },
  async run(command) {
    const [given = ""] = expectWords(command.words, "DIR");
    const [template, model] = [command.flag("template") ?? "greeter", command.flag("model") ?? "mock"];
    if (!Object.hasOwn(TEMPLATES, template))
      throw usageError(`There is no template "${template}".${didYouMean(template, Object.keys(TEMPLATES))}`);
    const [keyVariable] = chooseModel(model).keyVariables ?? [];
    const folder = path.resolve(command.flag("project") ?? ".", given);
    try {
      if (fs.existsSync(folder) && fs.readdirSync(folder).some((entry) => entry !== ".git"))
        throw new Error("it is not empty");
      writeProject(folder, template, model, keyVariable);
    } catch (error) {
      throw new AgentfoldError(
        "cannot-write",
        `No agent can be created in ${folder}: ${messageOf(error)}. Choose another folder.`,
      );
    }
    if (!command.has("no-install") && !install(folder))
      tell("npm could not install agentfold into the folder. The agent runs without that.");
    print(`Created ${folder}`);
    const message = model === "mock" ? TEMPLATES[template] : "Hello";
    tell(`${keyVariable ? `Put your key in its .env, then there` : "There"}, try:\n  agentfold invoke "${message}"`);
    return EXIT.done;
  },
};
