import fs from "node:fs";
import path from "node:path";

const GLOB = /import\.meta\.glob<.*?>\("\.\/\*\/([\w.-]+)", \{ eager: true \}\)/g;

/** This esbuild plugin does for `features/list.ts` what Vite does in tests: it turns each `import.meta.glob` into imports. */
export const featureFiles = {
  name: "feature-files",
  setup(build) {
    build.onLoad({ filter: /[/\\]src[/\\]features[/\\]list\.ts$/ }, ({ path: list }) => {
      const features = path.dirname(list);
      const imports = [];
      const importOf = (file) => {
        const name = `found${imports.length}`;
        imports.push(`import * as ${name} from "${file}";\n`);
        return `"${file}": ${name}`;
      };
      const code = fs.readFileSync(list, "utf8").replace(GLOB, (_, name) => {
        const files = fs.readdirSync(features).map((folder) => `./${folder}/${name}`);
        const found = files.filter((file) => fs.existsSync(path.join(features, file))).sort();
        return `{ ${found.map(importOf).join(", ")} }`;
      });
      return { contents: imports.join("") + code, loader: "ts" };
    });
  },
};
