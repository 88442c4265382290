import type { ProviderType } from "../../core/config/providers.ts";
import type { Settings } from "../../core/config/settings.ts";
import type { ErrorCode } from "../../core/errors/codes/all.ts";
import type { Diagnostic } from "../../core/errors/diagnostic.ts";
import type { KeyPath } from "../project/literal-secrets.ts";

type AtKey = (code: ErrorCode, message: string, ...key: KeyPath) => Diagnostic;

export interface CompiledSettings {
  settings: Settings;
  /** False if the name is only that of the folder. */
  isNamed: boolean;
  /** The provider types that the settings can lead to. */
  providers: ProviderType[];
  diagnostics: Diagnostic[];
  /** Problems that matter only to an agent that talks to a model. */
  modelDiagnostics: Diagnostic[];
  /** An error at a key of the settings file. */
  problem: AtKey;
  /** A warning at such a key. */
  warning: AtKey;
}
