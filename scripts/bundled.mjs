// What the package says of the libraries that it bundles: their licences, and a bill of materials in CycloneDX.
import fs from "node:fs";
import path from "node:path";

const readManifest = (folder) => JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
const foldersOf = (sources) => [
  ...new Set(sources.flatMap((file) => /[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [])),
];

/** By output file, the sources that it has code from. `earlier` is the build whose outputs were the inputs of this one. */
export function sourcesByFile({ outputs }, earlier) {
  const used = ({ inputs }) => Object.keys(inputs).filter((input) => inputs[input].bytesInOutput > 0);
  const original = (input) => (earlier?.outputs[input] ? used(earlier.outputs[input]) : input);
  return Object.fromEntries(Object.entries(outputs).map(([file, output]) => [file, used(output).flatMap(original)]));
}

export function licensesOf(sources) {
  const sections = foldersOf(sources)
    .sort()
    .map((folder) => {
      const { name, version, license } = readManifest(folder);
      const files = fs.readdirSync(folder).filter((entry) => /^(licen[cs]e|notice)/i.test(entry));
      return [
        `${name} ${version} (${license})`,
        ...files.map((file) => fs.readFileSync(path.join(folder, file), "utf8").trim()),
      ].join("\n\n");
    });
  const own = `agentfold\n\n${fs.readFileSync("LICENSE", "utf8").trim()}`;
  return `${[own, ...new Set(sections)].join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}

function componentOf(folder) {
  const { name, version, license } = readManifest(folder);
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  const licenses = typeof license === "string" ? [{ expression: license }] : undefined;
  return { type: "library", name, version, purl, licenses };
}

/** Each library lists the files that hold it, from which an app's own bill is made. */
export function billOf(sources) {
  const components = new Map();
  for (const [location, ofFile] of Object.entries(sources))
    for (const component of foldersOf(ofFile).map(componentOf)) {
      if (!components.has(component.purl))
        components.set(component.purl, { ...component, evidence: { occurrences: [] } });
      const { occurrences } = components.get(component.purl).evidence;
      if (occurrences.at(-1)?.location !== location) occurrences.push({ location });
    }
  return JSON.stringify({
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    version: 1,
    metadata: { component: componentOf(".") },
    components: [...components.keys()].sort().map((purl) => components.get(purl)),
  });
}
