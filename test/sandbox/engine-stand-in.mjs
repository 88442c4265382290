// Stands in for `docker` and `podman`. It notes its arguments, and runs the container's command on this machine.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const [folder, verb, ...args] = process.argv.slice(2);
fs.appendFileSync(path.join(folder, "calls"), `${JSON.stringify([verb, ...args])}\n`);
const optionOf = (flag) => args.find((arg) => arg.startsWith(`${flag}=`)).slice(flag.length + 1);

if (verb === "kill") process.kill(-fs.readFileSync(path.join(folder, args[0]), "utf8"), "SIGKILL");
if (verb === "run") {
  const [image, ...command] = args.slice(args.findIndex((arg) => !arg.startsWith("--")));
  if (image !== "local/tools") {
    console.error(`Error: ${image}: image not known`);
    process.exit(125);
  }
  // Without --foreground, `timeout` would leave the process group that stands for the container.
  const words = command.map((word) => word.replace(/^timeout /, "timeout --foreground "));
  const cwd = optionOf("--volume").split(":")[0];
  const child = spawn(optionOf("--entrypoint"), words, { cwd, stdio: "inherit", detached: true });
  fs.writeFileSync(path.join(folder, optionOf("--name")), String(child.pid));
  child.on("exit", (code) => process.exit(code ?? 137));
}
