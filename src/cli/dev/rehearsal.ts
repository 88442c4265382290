import { builtFileUrl } from "../../compiler/workplace.ts";

export async function rehearse(root: string): Promise<void> {
  await import(builtFileUrl(root, "runtime/serve.mjs"));
}
