import path from "node:path";
import * as z from "zod";
import { BUSY_POLICIES, type GatewayConfig, type GatewaysConfig } from "../../../core/config/gateway-config.ts";
import type { ErrorCode } from "../../../core/errors/codes/all.ts";
import { type Diagnostic, errorIn, hasErrors, warningIn } from "../../../core/errors/diagnostic.ts";
import { messageOf } from "../../../core/errors/error.ts";
import { didYouMean } from "../../../core/errors/suggest.ts";
import { readTextFile } from "../../../core/system/text-file.ts";
import { isAtTop, isSearched, type ProjectFile, SOURCE_FILE } from "../../project/files.ts";
import type { Project } from "../../project/project.ts";
import { parseSettings } from "../../settings/settings-file.ts";
import { parseYaml } from "../../settings/yaml-file.ts";
import type { Convention } from "../convention.ts";
import { CALL_KEYS, callCheck, type NamedCall } from "../named-call.ts";
import { checkPackages } from "./packages.ts";
import { PLATFORMS, type PlatformSettings } from "./platforms.ts";

// As a number, a phone number would lose its plus and a Discord id its last digits.
const text = z.string("must be text. Put it in quotes").min(1, "must not be empty");
const senders = z.array(
  text
    .refine((id) => !/^(anyone|\*)$/i.test(id), 'must be an id. For everyone, write "allow: anyone"')
    .refine(
      (id) => !/^[\s“„‘]|\s$|, /.test(id),
      'must be one id in straight quotes with no spaces around it, as in ["a", "b"]',
    ),
);
const ALLOW_RULE = 'must say who may talk to the agent: a list of sender ids, each in quotes, or "anyone"';

const COMMON = {
  platform: text.optional(),
  allow: z.union([z.literal("anyone"), senders], ALLOW_RULE),
  roles: z.record(z.string(), senders).optional(),
  whenBusy: z.enum(BUSY_POLICIES).optional(),
  stream: z.boolean().optional(),
};

function shapeOf(settings: PlatformSettings | undefined): z.ZodObject {
  if (!settings) return z.strictObject({ ...COMMON, options: z.record(z.string(), z.unknown()).optional() });
  const { variables, required = [], optional, modes } = settings;
  const own = [
    ...(modes ? [["mode", z.enum(Object.keys(modes)).optional()]] : []),
    ...[...Object.keys(variables), ...optional].map((key) => [key, text.optional()]),
    ...required.map((key) => [key, z.string("must be given, as text").min(1, "must not be empty")]),
  ];
  return z.strictObject({ ...COMMON, ...Object.fromEntries(own), ...(settings === PLATFORMS.webhook && CALL_KEYS) });
}

const isYaml = ({ name }: ProjectFile): boolean => /\.ya?ml$/i.test(name);
const nameOf = ({ name }: ProjectFile): string => path.posix.parse(name).name.toLowerCase();

/** For whatever else names a gateway. */
export const gatewayNames = ({ folders }: Project): string[] =>
  (folders.gateways ?? []).filter((file) => isYaml(file) && isAtTop(file)).map(nameOf);

export const compile: Convention = async (files, { settings, project, inputs }) => {
  const gateways: GatewayConfig[] = [];
  const diagnostics: Diagnostic[] = [];
  const modules = new Set<ProjectFile>();
  const calls: NamedCall[] = [];
  const packages = new Set<string>();
  const ownPlatforms = files.filter((file) => isAtTop(file) && isSearched(file) && SOURCE_FILE.test(file.name));

  function read(file: ProjectFile, report: (code: ErrorCode, message: string, line?: number) => undefined): undefined {
    const name = nameOf(file);
    const twin = gateways.find((other) => other.name === name);
    if (!isAtTop(file)) return report("stray-file", "Only a file directly in gateways/ is a gateway. Move it there.");
    if (!/^[\w-]{1,64}$/.test(name))
      return report("invalid-name", 'The file\'s name goes into a URL. Use up to 64 letters, digits, "_" and "-".');
    if (twin) return report("duplicate-name", `There are both ${twin.file} and ${file.name}. Keep one.`);
    const source = readTextFile(file.real);
    const { value, errors, lineOf } = parseYaml(file.name, source);
    if (errors.length) return void diagnostics.push(...errors);
    const platform = String(Object(value).platform ?? name).toLowerCase();
    const module = ownPlatforms.find((each) => nameOf(each) === platform);
    const usual = module || !Object.hasOwn(PLATFORMS, platform) ? undefined : PLATFORMS[platform];
    const builtIn = usual?.modes ? { ...usual, ...usual.modes[Object(value).mode] } : usual;
    if (!module && !builtIn) {
      const known = [...Object.keys(PLATFORMS), ...ownPlatforms.map(nameOf)];
      const message = `There is no platform "${platform}".${didYouMean(platform, known)} Set "platform" to one of ${known.join(", ")}, or write your own as gateways/${platform}.ts.`;
      return report("unknown-platform", message, lineOf(["platform"]));
    }
    const parsed = parseSettings(file.name, source, shapeOf(builtIn));
    diagnostics.push(...parsed.diagnostics);
    const unfit = checkPackages(builtIn?.packages ?? [], project, inputs);
    if (unfit) report(...unfit);
    for (const each of builtIn?.packages ?? []) packages.add(each);
    if (module) modules.add(module);
    const { platform: _platform, allow, roles = {}, whenBusy = "queue", stream = true, ...rest } = parsed.values;
    const { tool, arguments: fixed, ...own } = rest;
    const defaults = Object.entries(builtIn?.variables ?? {}).map(([key, variable]) => [key, `\${env.${variable}}`]);
    const gateway = { name, file: file.name, allow, roles, whenBusy, stream, tool, arguments: fixed } as GatewayConfig;
    calls.push({ ...gateway, roles: Object.keys(gateway.roles), isPartial: true, lineOf });
    gateways.push({
      ...gateway,
      platform: module?.name ?? platform,
      options: builtIn ? { ...Object.fromEntries(defaults), ...own } : (own.options ?? {}),
      required: [...Object.keys(builtIn?.variables ?? {}), ...(builtIn?.required ?? [])],
    });
  }

  for (const file of files.filter(isYaml)) {
    const report = (code: ErrorCode, message: string, line = 1): undefined =>
      void diagnostics.push(errorIn(file.name, code, message, line));
    try {
      read(file, report);
    } catch (error) {
      report("unreadable-file", messageOf(error));
    }
  }
  const [unused] = gateways.length || hasErrors(diagnostics) ? [] : ownPlatforms;
  if (unused) {
    const message = `No gateway uses this platform. Add gateways/${nameOf(unused)}.yaml, with "allow".`;
    diagnostics.push(warningIn(unused.name, "unused-file", message));
  }
  const config = gateways.length ? ({ gateways } satisfies GatewaysConfig) : undefined;
  const finish = await callCheck(calls, settings);
  return { name: "gateways", config, modules: [...modules], packages: [...packages], diagnostics, finish };
};
