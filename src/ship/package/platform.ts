import fs from "node:fs";
import type { Manifest } from "../../compiler/project/packages.ts";
import type { Machine } from "../../core/system/machine.ts";

export const LINUX_PLATFORMS = ["linux-x64", "linux-arm64", "linux-x64-musl", "linux-arm64-musl"] as const;
export const PLATFORMS = [...LINUX_PLATFORMS, "darwin-x64", "darwin-arm64", "win32-x64", "win32-arm64"] as const;

export function machineOf(platform: string): Machine {
  const [os = "", cpu = "", libc] = platform.split("-");
  return { os, cpu, libc: libc === "musl" ? libc : "glibc" };
}

export const platformOf = ({ os, cpu, libc }: Machine): string => `${os}-${cpu}${libc === "musl" ? "-musl" : ""}`;

function admits(rule: string | string[] = [], value: string): boolean {
  const list = [rule].flat();
  return (
    !list.includes(`!${value}`) &&
    (list.every((each) => each[0] === "!") || list.some((each) => each === value || each === "any"))
  );
}

/** By the rules with which npm decides whether to install a package. */
export const runsOn = (manifest: Manifest, { os, cpu, libc }: Machine): boolean =>
  admits(manifest.os, os) && admits(manifest.cpu, cpu) && (os !== "linux" || admits(manifest.libc, libc));

const ELF_CPUS: Record<number, string> = { 62: "x64", 183: "arm64" };
const MACH_O_CPUS: Record<number, string> = { 16777223: "x64", 16777228: "arm64" };
const PE_CPUS: Record<number, string> = { 34404: "x64", 43620: "arm64" };

function loadsOn(addon: Buffer, { os, cpu, libc }: Machine): boolean {
  if (addon.length < 64) return false;
  const magic = addon.toString("hex", 0, 4);
  if (os === "linux") {
    const otherLibc = libc === "musl" ? "libc.so.6\0" : "libc.musl-";
    return magic === "7f454c46" && ELF_CPUS[addon.readUInt16LE(18)] === cpu && !addon.includes(otherLibc);
  }
  // The first is a universal binary.
  if (os === "darwin")
    return magic === "cafebabe" || (magic === "cffaedfe" && MACH_O_CPUS[addon.readUInt32LE(4)] === cpu);
  return magic.startsWith("4d5a") && PE_CPUS[addon.readUInt16LE(addon.readUInt32LE(60) + 4)] === cpu;
}

/** Whether one of a package's addons suits the machine. One without Node-API also needs the Node that it was built for. */
export function judgeAddons(files: string[], machine: Machine): "none" | "any-node" | "this-node" {
  const fitting = files.map((file) => fs.readFileSync(file)).filter((addon) => loadsOn(addon, machine));
  if (!fitting.length) return "none";
  return fitting.some((addon) => addon.includes("napi_")) ? "any-node" : "this-node";
}
