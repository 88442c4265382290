import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { PLATFORMS } from "../compiler/conventions/gateways/platforms.ts";
import { BUSY_POLICIES } from "../core/config/gateway-config.ts";
import type { Fields, Values } from "./fields.ts";
import type { Plan } from "./plan.ts";
import { toYaml } from "./settings.ts";

/** By type: the platform here, and what each `<key>EnvVar` is called in it. */
const TYPES = new Map<string, [platform: string, keys: Record<string, string>]>([
  ["http", ["webhook", { secret: "secret" }]],
  ["telegram", ["telegram", { botToken: "token" }]],
  ["slack", ["slack", { botToken: "token" }]],
  ["discord", ["discord", { botToken: "token" }]],
  ["teams", ["teams", { appId: "appId", appPassword: "password" }]],
  ["github", ["github", { token: "token", webhookSecret: "secret", botName: "userName" }]],
  ["twilio", ["twilio", { accountSid: "accountSid", authToken: "authToken", from: "phoneNumber" }]],
  ["email", ["email", { imapUsername: "user", imapPassword: "password", fromAddress: "address" }]],
  [
    "whatsapp-cloud",
    [
      "whatsapp",
      { accessToken: "token", phoneNumberId: "phoneNumberId", appSecret: "appSecret", verifyToken: "verifyToken" },
    ],
  ],
]);

const EXPOSURES = new Map([
  ["agent", "The agent is served under /api, to holders of a token. See http.md."],
  ["mcp", "Each file in mcp/ is served at /mcp/<name>, to holders of a token. See mcp-server.md."],
  ["webui", 'The web app is served at /, behind a sign-in. Its look is set under "ui".'],
]);

const CHANGES = new Map([
  ["webhook", "The webhook's address, body and signature differ, so its callers have to change."],
  ["slack", "Slack now calls the server instead of using Socket Mode, so the server needs a public address."],
]);

const isInstalled = (root: string, name: string): boolean =>
  !!createRequire(path.join(root, "package.json"))
    .resolve.paths(name)
    ?.some((folder) => fs.existsSync(path.join(folder, name)));

/** `policy` is that of `gatewaySession`. */
export function importGateway(plan: Plan, name: string, fields: Fields, policy: string | undefined): void {
  const { note } = fields;
  const exposes = fields.text("exposes");
  if (exposes) {
    note(EXPOSURES.get(exposes.toLowerCase()) ?? "This exposure has no counterpart.");
    fields.raw("target");
    fields.reportRest();
    return;
  }
  const type = fields.text("type")?.toLowerCase() ?? "";
  const [platform = "", keys = {}] = TYPES.get(type) ?? [];
  const needs = PLATFORMS[platform];
  if (!needs) {
    note(`The gateway type "${type}" has no counterpart. For a platform of your own, see gateways.md.`);
    return;
  }
  const values: Values = { platform, allow: [], whenBusy: BUSY_POLICIES.find((each) => each === policy) };
  for (const [old, key] of Object.entries(keys)) {
    const variable = fields.text(`${old}EnvVar`);
    // Anything else may be the secret itself.
    if (variable && /^([A-Z_][A-Z\d_]*|[A-Za-z_]+)$/.test(variable)) values[key] = `\${env.${variable}}`;
    else if (variable) note(`"${old}EnvVar" does not look like the name of a variable, so it is not copied.`);
  }
  fields.reportRest();
  const packages = needs.packages.filter((each) => !isInstalled(plan.target, each));
  const missing = (needs.required ?? []).filter((key) => !values[key]);
  const steps = [
    packages.length && `run "npm install ${packages.join(" ")}"`,
    missing.length && `fill in ${missing.join(", ")}`,
  ].filter(Boolean);
  const file = `gateways/${name}.yaml`;
  const draft = `${file}.draft`;
  // A draft is no gateway yet, so the project builds without it.
  if (plan.find("gateways/", [`${name}.yaml`, `${name}.yml`], plan.target) || !steps.length)
    plan.write(file, toYaml(values), [".yml"]);
  else {
    plan.write(draft, toYaml(values));
    note(`This gateway is off. To turn it on, ${steps.join(", ")} and rename ${draft} to ${name}.yaml.`);
  }
  note(`It was open to anyone, and now answers nobody. List the senders under "allow", or write "allow: anyone".`);
  const variables = Object.entries(needs.variables).flatMap(([key, variable]) => (values[key] ? [] : variable));
  if (variables.length) note(`It also needs ${variables.join(" and ")} in .env.`);
  if (CHANGES.has(platform)) note(`${CHANGES.get(platform)} See gateways.md.`);
}
