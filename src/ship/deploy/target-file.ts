import fs from "node:fs";
import { isIP } from "node:net";
import path from "node:path";
import * as z from "zod";
import { BuildError } from "../../compiler/project/report.ts";
import { parseSettings } from "../../compiler/settings/settings-file.ts";
import { parseYaml } from "../../compiler/settings/yaml-file.ts";
import { fillIn } from "../../core/config/resolve-settings.ts";
import { hasEnvReference } from "../../core/config/settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import { AgentfoldError, messageOf } from "../../core/errors/error.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { Env } from "../../core/system/env-file.ts";
import { filesNamed, readTextFile } from "../../core/system/text-file.ts";
import { DURATION_RULE, parseDuration } from "../../core/time/duration.ts";
import { LINUX_PLATFORMS } from "../package/platform.ts";

/** The file is checked as written, where a variable passes, and again once the variables are filled in. */
const text = (rule: string, test: (value: string) => unknown) =>
  z.string(`must be ${rule}`).refine((value) => hasEnvReference(value) || test(value), `must be ${rule}`);
const matching = (rule: string, pattern: RegExp) => text(rule, (value) => pattern.test(value));

const PORT_RULE = "must be a number from 1 to 65535";
const port = z.int(PORT_RULE).min(1, PORT_RULE).max(65_535, PORT_RULE);
const keep = z.int().min(2, "must be at least 2").default(5);
const account = matching("a user name", /^\w[\w.-]*$/);
// A unit file cannot spell these characters everywhere.
const serverPath = matching(
  "an absolute path with no quotes or backslashes",
  /^(\/(?!\.\.?(\/|$))[^/"'\\\p{Cc}]*[^/"'\\\p{Cc} ])+\/?$/u,
);
// ssh expands these by itself.
const sshFile = matching('the path of a file, without ", $ or %', /^[^"$%\p{Cc}]+$/u);
const image = matching("an image's name in lower case, with no tag", /^([a-z\d][\w.-]*(:\d+)?\/)?[a-z\d][a-z\d._/-]*$/);

const COMMON = {
  environment: matching("the name of an environment", /./).optional(),
  include: z.array(z.string()).default([]),
};

const SHAPES = {
  folder: z.strictObject({ type: z.literal("folder"), path: matching("the path of a folder", /./), keep, ...COMMON }),
  ssh: z.strictObject({
    type: z.literal("ssh"),
    host: text(
      'a host name or address. The user and the port go in "user" and "port"',
      (value) => /^\w[\w.-]*$/.test(value) || (isIP(value) && !value.includes("%")),
    ),
    user: account.optional(),
    port: port.optional(),
    identityFile: sshFile.optional(),
    knownHosts: sshFile.optional(),
    sshConfig: sshFile.optional(),
    path: serverPath,
    service: matching('a name of letters, digits, "_" and "-"', /^\w[\w-]{0,99}$/).optional(),
    runAs: account.optional(),
    unitFolder: serverPath.optional(),
    node: serverPath.optional(),
    listen: z
      .strictObject({ host: text("an IP address", isIP).default("127.0.0.1"), port: port.default(8080) })
      .prefault({}),
    healthTimeout: text(DURATION_RULE, parseDuration).default("60s"),
    keep,
    ...COMMON,
  }),
  docker: z.strictObject({
    type: z.literal("docker"),
    image,
    tags: z.array(matching('a tag in quotes, of letters, digits, "_", "." and "-"', /^\w[\w.-]{0,127}$/)).default([]),
    push: z.boolean().default(true),
    platform: z.enum(LINUX_PLATFORMS).default("linux-x64"),
    baseImage: matching("the name of an image", /^[a-z\d][\w./:@-]*$/).optional(),
    ...COMMON,
  }),
};

export type TargetType = keyof typeof SHAPES;
export type TargetOf<Type extends TargetType> = z.output<(typeof SHAPES)[Type]>;
export type Target = TargetOf<TargetType>;

function findFile(root: string, name: string): string {
  const files = filesNamed(root, ["deploy"]).flatMap((folder) =>
    fs
      .readdirSync(path.join(root, folder))
      .filter((file) => /^[^.].*\.ya?ml$/i.test(file))
      .sort()
      .map((file) => `${folder}/${file}`),
  );
  const names = files.map((file) => path.parse(file).name);
  const [file, twin] = files.filter((_, index) => names[index]?.toLowerCase() === name.toLowerCase());
  if (twin) throw new AgentfoldError("duplicate-name", `There are both ${file} and ${twin}. Keep one.`);
  if (file) return file;
  const advice =
    didYouMean(name, names) ||
    (names.length ? ` The targets are ${names.join(", ")}.` : ' "agentfold add deploy NAME" writes one.');
  throw new AgentfoldError("unknown-target", `There is no deploy/${name}.yaml.${advice}`);
}

/** Reads `deploy/NAME.yaml`, and throws with every problem in it. */
export function readTarget(root: string, name: string, env: Env): Target {
  const file = findFile(root, name);
  const source = readTextFile(path.join(root, file));
  const { value, errors, nearestLine } = parseYaml(file, source);
  const problem = (code: ErrorCode, message: string, key: string): Diagnostic => ({
    severity: "error",
    code,
    message,
    file,
    line: nearestLine([key]),
  });
  const check = (diagnostics: Diagnostic[]): void => {
    if (diagnostics.length) throw new BuildError(root, diagnostics);
  };
  check(errors);
  const given = Object(value);
  const types = Object.keys(SHAPES);
  if (!types.includes(given.type)) {
    const misspelt = "type" in given ? undefined : Object.keys(given).find((key) => didYouMean(key, ["type"]));
    const hint = misspelt
      ? ` "${misspelt}" is not a setting. Did you mean "type"?`
      : didYouMean(String(given.type ?? ""), "type" in given ? types : []);
    check([problem("invalid-setting", `"type" must be one of ${types.join(", ")}.${hint}`, misspelt ?? "type")]);
  }
  const shape = SHAPES[given.type as TargetType];
  const { values, diagnostics } = parseSettings(file, source, shape);
  check(diagnostics);

  const filled: Record<string, unknown> = {};
  for (const [key, written] of Object.entries(values)) {
    try {
      filled[key] = fillIn(written, env, key, file);
      if (hasEnvReference(JSON.stringify(filled[key])))
        throw new Error(`The variable in "${key}" names another variable.`);
    } catch (error) {
      diagnostics.push(problem("missing-variable", messageOf(error), key));
    }
  }
  check(diagnostics);
  const { data, error } = shape.safeParse(filled);
  check(
    (error?.issues ?? []).map((issue) =>
      problem(
        "invalid-setting",
        `"${issue.path.join(".")}" ${issue.message}. Check the variable that it names.`,
        String(issue.path[0]),
      ),
    ),
  );
  return data as Target;
}
