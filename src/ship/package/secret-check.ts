import fs from "node:fs";
import { isSecret } from "../../compiler/project/literal-secrets.ts";
import { AgentfoldError } from "../../core/errors/error.ts";
import type { Env } from "../../core/system/env-file.ts";

// Shorter values, such as "postgres", are too often ordinary words.
const SHORTEST = 12;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\[rn])+([\w+/]{40}|Proc-Type)/;

/** A key or a cookie may be only a name, as in SORT_KEY=created_at_desc. */
const VAGUE_NAME = /(?<!API|SECRET|PRIVATE|ACCESS|SIGNING|ENCRYPTION|MASTER|VAULT)_(KEY|COOKIE)$/i;
const WORDS = /^[a-z]{1,12}([-_.:][a-z]{1,12}|[A-Z][a-z]{2,11})+$/;
const PUBLIC_NAME = /(^|_)(PUBLIC|PUBLISHABLE)_(\w+_)?KEY$/i;
/** As an example's .env has them. */
const PLACEHOLDER = /^(your|change|replace)[-_ a-z]+$/i;

const isHarmless = (name: string, value: string): boolean =>
  PUBLIC_NAME.test(name) || PLACEHOLDER.test(value) || (VAGUE_NAME.test(name) && WORDS.test(value));

/** Refuses files, given by the name to show, that hold a private key or the value of a secret variable. */
export function checkForSecrets(files: Map<string, string>, env: Env): void {
  const secrets = Object.entries(env).filter(
    ([name, value = ""]) => value.length >= SHORTEST && isSecret(value, isHarmless(name, value) ? "" : name),
  );
  const findings = [...files].flatMap(([name, file]) => {
    const bytes = fs.readFileSync(file);
    const held = secrets
      .filter(([, value = ""]) => bytes.includes(value))
      .map(([variable]) => `the value of ${variable}`);
    if (bytes.includes("PRIVATE KEY-----") && PRIVATE_KEY.test(bytes.toString("latin1"))) held.push("a private key");
    return held.map((what) => `${name} holds ${what}.`);
  });
  if (!findings.length) return;
  const advice =
    "Nothing was packaged. Take the secret out, and read it from the environment or with context.secret().";
  throw new AgentfoldError("secret-in-package", [...findings, advice].join("\n"));
}
