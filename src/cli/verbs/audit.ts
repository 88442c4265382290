import fs from "node:fs";
import path from "node:path";
import { BILL, type Bill } from "../../compiler/output/bill.ts";
import { packageFile } from "../../compiler/project/package-files.ts";
import { readJson } from "../../core/json/exact-json.ts";
import { readTextFile } from "../../core/system/text-file.ts";
import { advisoriesFor } from "../advisories.ts";
import { printJson, printTable, tell } from "../output.ts";
import { EXIT, expectWords, JSON_FLAG, usageError, type Verb } from "../verb.ts";

function readBill(given: string): Bill {
  if (!fs.existsSync(given))
    throw usageError(`There is no ${given}. Run "agentfold build" first, which writes the app to .build/app.`);
  const file = fs.statSync(given, { throwIfNoEntry: false })?.isDirectory() ? path.join(given, BILL) : given;
  const bill = fs.existsSync(file) ? Object(readJson(readTextFile(file)).value) : {};
  if (bill.bomFormat === "CycloneDX" && Array.isArray(bill.components) && bill.metadata?.component) return bill;
  throw usageError(`${file} is not a bill of materials. Give the folder of a built app, such as .build/app.`);
}

export const verb: Verb = {
  usage: ["audit [APP]"],
  about:
    "Checks the libraries that agentfold bundles against your npm registry's advisories. With the folder of a built app, it checks those that the app carries. Exits with 1 if there is an advisory.",
  flags: JSON_FLAG,
  async run(command) {
    const [app = packageFile(BILL)] = expectWords(command.words, "[APP]");
    const { metadata, components } = readBill(app);
    const libraries = [metadata.component, ...components].filter(({ version }) => version);
    const advisories = await advisoriesFor(libraries, path.resolve(command.flag("project") ?? "."));
    const rows = advisories.map(({ name, version, severity, title, url }) => [
      `${name} ${version}`,
      severity,
      title,
      url,
    ]);
    if (command.has("json")) printJson({ libraries: libraries.length, advisories });
    else if (rows.length) printTable([["LIBRARY", "SEVERITY", "ADVISORY", "ADDRESS"], ...rows]);
    const remedy = "Upgrade agentfold and build again. If the latest version has it too, report it.";
    tell(`Checked ${libraries.length} libraries. ${rows.length ? remedy : "None has an advisory."}`);
    return rows.length ? EXIT.failed : EXIT.done;
  },
};
