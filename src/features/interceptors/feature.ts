import { HOOK_NAMES, type Interceptor } from "../../core/interceptor.ts";
import { didYouMean } from "../../core/suggest.ts";
import type { CreateFeature } from "../../runtime/feature.ts";
import { whileLoading } from "../../runtime/tools/tool.ts";

const LOOKS_LIKE_HOOK = /^(before|after|on)/i;

/** A hook that is misspelt or missing would leave the agent unguarded, so the agent does not start. */
function toInterceptor({ default: whole, ...named }: Record<string, unknown>): Interceptor {
  if (typeof whole === "function") throw new Error("its default export is a function. Export each hook by its name.");
  const exports: Record<string, unknown> = { ...(whole as object), ...named };
  const stranger = Object.keys(exports).find(
    (name) => LOOKS_LIKE_HOOK.test(name) && !HOOK_NAMES.some((hook) => hook === name),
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
  return { interceptors };
};
