import { distance } from "fastest-levenshtein";
import { HOOK_NAMES, type Interceptor } from "../../core/api/interceptor.ts";
import { didYouMean } from "../../core/errors/suggest.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import { whileLoading } from "../../loading/load-tools.ts";

const looksLikeHook = (name: string): boolean =>
  /^([bB]efore|[aA]fter|[oO]n|pre|post)[A-Z_]/.test(name) ||
  HOOK_NAMES.some((hook) => distance(hook.toLowerCase(), name.toLowerCase()) <= 2);

/** With inherited ones, so that an instance of a class loses no hook. Methods keep their `this`. */
function membersOf(whole: unknown): Record<string, unknown> {
  const members: Record<string, unknown> = {};
  for (let holder = whole; holder && holder !== Object.prototype; holder = Object.getPrototypeOf(holder)) {
    for (const name of Object.getOwnPropertyNames(holder).filter(looksLikeHook)) {
      const value: unknown = Reflect.get(Object(whole), name);
      members[name] = typeof value === "function" ? value.bind(whole) : value;
    }
  }
  return members;
}

/** A hook that is misspelt or missing would leave the agent unguarded, so the agent does not start. */
function toInterceptor({ default: whole, ...named }: Record<string, unknown>): Interceptor {
  if (typeof whole === "function") throw new Error("its default export is a function. Export each hook by its name.");
  const members = membersOf(whole);
  const twice = HOOK_NAMES.find((name) => name in members && name in named && Object(whole)[name] !== named[name]);
  if (twice) throw new Error(`${twice} is exported both by name and in the default export. Keep one.`);
  const exports: Record<string, unknown> = { ...named, ...members };
  const stranger = Object.keys(exports).find(
    (name) => typeof exports[name] === "function" && looksLikeHook(name) && !HOOK_NAMES.some((hook) => hook === name),
  );
  if (stranger) throw new Error(`"${stranger}" is not a hook.${didYouMean(stranger, HOOK_NAMES)}`);
  const hooks = HOOK_NAMES.filter((name) => name in exports);
  const broken = hooks.find((name) => typeof exports[name] !== "function");
  if (broken) throw new Error(`${broken} is not a function.`);
  if (!hooks.length) throw new Error(`it exports none of ${HOOK_NAMES.join(", ")}. Move helpers to a subfolder.`);
  return exports;
}

export const createFeature: CreateFeature<string[]> = async (files, { modules }) => {
  const interceptors: Record<string, Interceptor> = {};
  for (const file of files) {
    interceptors[file] = await whileLoading(file, async () => toInterceptor((await modules[file]?.()) ?? {}));
  }
  return { interceptors, guardsSubagents: true };
};
