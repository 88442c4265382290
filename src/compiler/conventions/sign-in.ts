import { needsSignIn } from "../../core/config/settings.ts";
import type { Convention } from "./convention.ts";

export const compile: Convention = (_files, { settings }) => ({
  name: "sign-in",
  config: needsSignIn(settings) || undefined,
});
