import { AgentfoldError } from "../../core/errors/error.ts";
import { checkSecretName, LONGEST_SECRET, setSecret } from "../../engine/set-secret.ts";
import type { Store } from "../../engine/store/store.ts";
import { AGENT, Vault } from "../../engine/vault/vault.ts";
import { callerFrom, LOCAL } from "../../runtime/access/rules.ts";
import { counted } from "../output.ts";
import { projectSetupOf } from "../project.ts";
import { showList, showOutcome } from "../results.ts";
import { withStore } from "../stored.ts";
import { type Command, chooseAction, EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

type Action = (vault: Vault, owner: string, command: Command, words: string[]) => Promise<void>;

// UTF-8 takes up to three bytes for each character.
const MOST_BYTES = 3 * LONGEST_SECRET;

async function ownerOf({ tokens }: Store, user: string | undefined): Promise<string> {
  if (user === undefined) return AGENT;
  if (/^[^/]+\/[^/]*\/[^/]+$/.test(user)) return user;
  const token = (await tokens.list()).findLast(({ name }) => name === user);
  if (token) return callerFrom("token", { ...token, id: token.name, attributes: {} }).owner;
  if (user === LOCAL.user.id) return LOCAL.owner;
  const message = `There is no token "${user}". --user takes a token's name, "local", or an owner as "agentfold sessions" shows it.`;
  throw new AgentfoldError("not-found", message);
}

async function readValue(name: string): Promise<string> {
  if (process.stdin.isTTY) {
    const { password } = await import("@clack/prompts");
    const typed = await password({ message: `The value of ${name}`, output: process.stderr });
    if (typeof typed === "string") return typed;
    throw new AgentfoldError("cancelled", "Nothing was stored.");
  }
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MOST_BYTES)
      throw new AgentfoldError("too-large", `A secret is at most ${LONGEST_SECRET} characters long.`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new AgentfoldError("invalid-request", "Standard input is not UTF-8 text. Save it as such, or as base64.");
  }
}

const whose = (owner: string): string => owner || "the agent";

const ACTIONS: Record<string, Action> = {
  async set(vault, owner, command, words) {
    if (words.length > 1 || words[0]?.includes("="))
      throw usageError("The value goes on standard input, because others can read a command line.");
    const [name = ""] = expectWords(words, "NAME");
    checkSecretName(name);
    await setSecret(vault, owner, name, await readValue(name));
    showOutcome(command, { set: name }, `Stored ${name} for ${whose(owner)}.`);
  },
  async list(vault, owner, command, words) {
    expectWords(words);
    const found = owner ? (await vault.list(owner)).map((info) => ({ owner, ...info })) : await vault.listAll();
    const credentials = found.map((info) => ({ ...info, owner: info.owner || "agent" }));
    const rows = credentials.map((info) => [info.name, info.owner, info.updatedAt]);
    showList(command, { credentials }, { headings: ["NAME", "OWNER", "UPDATED"], rows, ifEmpty: "Nothing is stored." });
  },
  async delete(vault, owner, command, words) {
    const [name = ""] = expectWords(words, "NAME");
    if (!(await vault.delete(owner, name)))
      throw new AgentfoldError("not-found", `There is no ${name} for ${whose(owner)}. See "agentfold vault list".`);
    showOutcome(command, { deleted: name }, `Deleted ${name} for ${whose(owner)}.`);
  },
  async rekey(vault, owner, command, words) {
    expectWords(words);
    if (owner) throw usageError("rekey works on the whole vault, so it takes no --user.");
    const counts = await vault.rekey(command.has("discard"));
    showOutcome(
      command,
      counts,
      `Encrypted ${counted(counts.rekeyed, "value")} anew and discarded ${counts.discarded}.`,
    );
  },
};

export const verb: Verb = {
  usage: [
    "vault set NAME [--user USER] < value.txt",
    "vault list [--user USER]",
    "vault delete NAME [--user USER]",
    "vault rekey [--discard]",
  ],
  about:
    "Tools read these with context.secret(NAME). A value comes from standard input or a prompt, and is never shown.",
  flags: {
    user: { value: "USER", help: 'A token\'s name, "local", or an owner as listed (default: the agent)' },
    discard: { help: "With rekey: delete what no key opens" },
    ...JSON_FLAG,
  },
  async run(command) {
    const [action, words] = chooseAction(command, ACTIONS);
    const setup = projectSetupOf(command);
    await withStore(setup, async (store) => {
      const vault = new Vault(store.credentials, setup.env, setup.dataFolder);
      await action(vault, await ownerOf(store, command.flag("user")), command, words);
    });
    return EXIT.done;
  },
};
