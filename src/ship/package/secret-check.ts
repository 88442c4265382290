import fs from "node:fs";
import { isSecret } from "../../compiler/literal-secrets.ts";
import type { Env } from "../../core/env-file.ts";
import { AgentfoldError } from "../../core/errors.ts";

// Shorter values, such as "postgres", are too often ordinary words.
const SHORTEST = 12;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----(\s|\\[rn])+([\w+/]{40}|Proc-Type)/;

/** Refuses files, given by the name to show, that hold a private key or the value of a secret variable. */
export function checkForSecrets(files: Map<string, string>, env: Env): void {
  const secrets = Object.entries(env).filter(([name, value = ""]) => value.length >= SHORTEST && isSecret(value, name));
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
