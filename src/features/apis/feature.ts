import fs from "node:fs";
import path from "node:path";
import type { ApiSettings, ApisConfig } from "../../core/config/api-config.ts";
import { prefixOf } from "../../core/config/feature-config.ts";
import type { CreateFeature } from "../../loading/feature.ts";
import type { Tool } from "../../runtime/calls/tools/tool.ts";

/** A start only reads the packed operations, which a later build may remove. The first run unpacks them. */
export const createFeature: CreateFeature<ApisConfig> = ({ apis }, setting) => {
  const read = (file: string): Buffer => fs.readFileSync(path.join(setting.folder, file));
  const packed = apis.map((compiled) => ({
    compiled,
    given: setting.settings.apis?.find(({ name }) => name === compiled.name) as ApiSettings,
    operations: read(compiled.files.operations),
    results: read(compiled.files.results),
  }));
  let tools: Promise<Tool[]> | undefined;
  return {
    source: {
      isLocal: true,
      toolsFor: () =>
        (tools ??= import("./tools.ts").then(({ toolsOf }) => packed.flatMap((api) => toolsOf(api, setting)))),
      approversOf: (name) => packed.find(({ given }) => name.startsWith(prefixOf(given)))?.given.approvers,
    },
    promises: apis.flatMap(({ name, files }) => [`api ${name}`, `api ${name} ${files.operations}`]),
  };
};
