// The bill of materials of an app: those libraries in the package's own bill that the app carries.
import fs from "node:fs";
import { SQLITE_ADDON } from "../../core/config/definition.ts";
import { packageFile } from "../project/package-files.ts";

export const BILL = "sbom.cdx.json";

interface Component {
  name: string;
  version: string;
  evidence?: { occurrences: { location: string }[] };
}

/** The part of CycloneDX that is read. */
export interface Bill {
  metadata: { component: Component };
  components: Component[];
}

function addonOf(file: string): object {
  const { name, version, license } = JSON.parse(
    fs.readFileSync(`${file.split(/[\\/]prebuilds[\\/]/)[0]}/package.json`, "utf8"),
  );
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  const evidence = { occurrences: [{ location: SQLITE_ADDON }] };
  return { type: "library", name, version, purl, licenses: [{ expression: license }], evidence };
}

/** `placeOf` says where a file of `dist/` is in the app, if it is there. */
export function appBill(name: string, placeOf: (file: string) => string | undefined, addon?: string): string {
  const bill: Bill = JSON.parse(fs.readFileSync(packageFile(BILL), "utf8"));
  const carried = bill.components.flatMap((component) => {
    const places = component.evidence?.occurrences.flatMap(
      ({ location }) => placeOf(location.replace("dist/", "")) ?? [],
    );
    return places?.length ? { ...component, evidence: { occurrences: places.map((location) => ({ location })) } } : [];
  });
  const components = [bill.metadata.component, ...carried, ...(addon ? [addonOf(addon)] : [])];
  return JSON.stringify({ ...bill, metadata: { component: { type: "application", name } }, components });
}
