import fs from "node:fs";
import path from "node:path";
import { REPOSITORY, tempFolder, write } from "../support/project.mjs";

const EXTENSION = {
  "node_modules/@acme/shipping/package.json": '{ "name": "@acme/shipping", "type": "module" }',
  "node_modules/@acme/shipping/tools/parcels.ts": '/** @AITool Track a parcel. */\nexport const track = () => "sent";',
};

/** The project that the manual supposes its reader to have, with agentfold and every package installed. */
export function readersProject(files = {}) {
  const above = tempFolder();
  const folder = path.join(above, "shop");
  fs.symlinkSync(path.join(REPOSITORY, "node_modules"), path.join(above, "node_modules"));
  fs.cpSync(path.join(import.meta.dirname, "stand-ins"), folder, { recursive: true });
  write(folder, { ...EXTENSION, ...files });
  fs.symlinkSync(REPOSITORY, path.join(folder, "node_modules/agentfold"));
  fs.mkdirSync(path.join(folder, "node_modules/@aws-sdk"));
  const aws = path.join(REPOSITORY, "node_modules/aws-credential-providers");
  fs.symlinkSync(aws, path.join(folder, "node_modules/@aws-sdk/credential-providers"));
  return folder;
}
