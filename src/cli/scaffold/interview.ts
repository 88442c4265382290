// What `new` asks in a terminal.

import * as prompts from "@clack/prompts";
import { SUGGESTED_MODELS } from "../../core/config/suggested-models.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { type Choices, keyVariableOf, TEMPLATES, type Template } from "./templates.ts";

const output = process.stderr;

/** By the start of the model's name, which the user may then change. */
const PROVIDERS = [
  { value: "mock", label: "None yet", hint: "an offline stand-in that needs no key" },
  { value: SUGGESTED_MODELS.openai, label: "OpenAI" },
  { value: SUGGESTED_MODELS.anthropic, label: "Anthropic" },
  { value: SUGGESTED_MODELS.google, label: "Google" },
  { value: "ollama/qwen3", label: "Ollama", hint: "on this machine" },
  { value: "", label: "Another", hint: "deepseek, groq, mistral, openrouter, xai and more" },
];

async function answered<Value>(prompt: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const answer = await prompt;
  if (prompts.isCancel(answer)) throw new AgentfoldError("cancelled", "Nothing was created.");
  return answer as Exclude<Value, symbol>;
}

/** Shows what `check` throws, and asks again. */
function askText(options: Omit<prompts.TextOptions, "validate">, check: (text: string) => unknown): Promise<string> {
  const validate = (text: string | undefined): string | undefined => {
    try {
      return void check((text || options.defaultValue || "").trim());
    } catch (error) {
      return messageOf(error);
    }
  };
  return answered(prompts.text({ ...options, validate, output })).then((text) => text.trim());
}

async function askTemplate(): Promise<Template> {
  const options = Object.entries(TEMPLATES).map(([name, { about }]) => ({
    value: name,
    label: `${name.padEnd(10)} ${about}`,
  }));
  return TEMPLATES[
    await answered(prompts.select({ message: "What do you want to start from?", options, output }))
  ] as Template;
}

async function askModel(): Promise<Pick<Choices, "model" | "key">> {
  const initialValue = await answered(
    prompts.select({ message: "Whose model should it use?", options: PROVIDERS, output }),
  );
  if (initialValue === "mock") return { model: "mock" };
  const model = await askText({ message: "Which model?", placeholder: "provider/model", initialValue }, keyVariableOf);
  const variable = keyVariableOf(model);
  if (!variable || process.env[variable]) return { model };
  const validate = (key = ""): string | undefined =>
    /^[\w.:+/=~-]*$/.test(key.trim()) ? undefined : "That holds a character that no key has. Copy it again.";
  const key = await answered(
    prompts.password({ message: `Your ${variable}, for .env (Enter to add it later)`, validate, output }),
  );
  return { model, key: key?.trim() };
}

/** Asks for whatever the command line left out. `placeOf` turns a name into a usable folder, or throws. */
export async function interview(given: Partial<Choices>, placeOf: (name: string) => string): Promise<Choices> {
  prompts.intro("A new agent", { output });
  const question = { message: "In which folder?", placeholder: "my-agent", defaultValue: "my-agent" };
  const folder = given.folder ?? placeOf(await askText(question, placeOf));
  const template = given.template ?? (await askTemplate());
  const choices = { folder, template, ...(given.model ? { model: given.model } : await askModel()) };
  prompts.outro("Setting it up", { output });
  return choices;
}
