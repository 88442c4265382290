import fs from "node:fs";
import { findModelRow, type ModelTable } from "../../core/config/model-table.ts";
import { type ModelChoice, PROVIDER_TYPES, type ProviderType } from "../../core/config/providers.ts";
import { hasEnvReference } from "../../core/config/settings.ts";
import { packageFile } from "../project/package-files.ts";

let bundled: ModelTable | undefined;

/** The rows of the bundled table that an agent's models can need. A model that a variable names can be any. */
export function modelRowsFor(providers: (ProviderType & Partial<ModelChoice>)[]): ModelTable {
  const whole: ModelTable = (bundled ??= JSON.parse(fs.readFileSync(packageFile("models.json"), "utf8")));
  const lists = Object.entries(whole).flatMap(([type, rows]) => {
    const used = providers.filter((provider) => provider.type === type || provider === PROVIDER_TYPES[type]);
    if (used.some(({ model }) => model === undefined || hasEnvReference(model))) return [[type, rows]];
    const found = used.map(({ model = "" }) => findModelRow(rows, model));
    return used.length ? [[type, rows.filter((row) => found.includes(row))]] : [];
  });
  return Object.fromEntries(lists);
}
