// What a command sees of the machine. Whatever is not named here does not exist for it.
import fs from "node:fs";
import path from "node:path";
import { isInside } from "../../core/system/paths.ts";

const PROGRAMS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
/** Where people keep their own things under /usr. */
const NOT_PROGRAMS = ["/usr/src", "/usr/local/src", "/usr/etc", "/usr/local/etc"];
/** What programs need of /etc to start, find their libraries, and draw text. */
const SETTINGS =
  /^(alternatives|ld\.so\.(cache|conf|conf\.d)|ld-musl-.*|fonts|matplotlibrc|mime\.types|os-release|papersize|libreoffice|ImageMagick-\d+|ghostscript|java-.*|python3[\d.]*|R)$/;
const NETWORK_SETTINGS = ["resolv.conf", "hosts", "nsswitch.conf", "ssl/certs", "pki/tls/certs", "pki/ca-trust"];
const NODE_FOLDER = "/run/node";
const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

export interface View {
  /** For bwrap. */
  args: string[];
  path: string;
}

/** `secluded` are the agent's own folders, which are covered where they lie inside one that is shown. */
export function viewOf(folders: string[], secluded: string[], network: boolean): View {
  const missing = folders.find((folder) => !path.isAbsolute(folder) || !fs.existsSync(folder));
  if (missing) throw new Error(`sandbox.folders names ${missing}, which is not the full path of a folder here.`);
  const programs = PROGRAMS.filter((place) => fs.existsSync(place));
  const links = programs.filter((place) => fs.lstatSync(place).isSymbolicLink());
  const shown = [...programs.filter((place) => !links.includes(place)), ...folders.map((each) => path.resolve(each))];
  const realOf = (places: string[]): string[] =>
    places.filter((place) => fs.existsSync(place)).map((place) => fs.realpathSync(place));
  const own = realOf(secluded);
  const hidden = [...own, ...realOf(NOT_PROGRAMS)];
  const covered = shown.flatMap((place) => {
    const real = fs.realpathSync(place);
    if (own.includes(real))
      throw new Error(`Commands would see ${place}, which holds the agent's own files. Keep those in another folder.`);
    const inside = hidden.filter((each) => each !== real && isInside(real, each));
    const outermost = inside.filter((each) => !inside.some((other) => other !== each && isInside(other, each)));
    return [...new Set(outermost)].map((each) => path.join(place, path.relative(real, each)));
  });
  // The outer ones first, so that a folder that is shown may lie in one that is covered, and the other way round.
  const mounts = [...covered.map((place) => ["--tmpfs", place]), ...shown.map((place) => ["--ro-bind", place, place])];
  mounts.sort(([, a = ""], [, b = ""]) => a.length - b.length);
  const settings = [
    ...fs.readdirSync("/etc").filter((name) => SETTINGS.test(name)),
    ...(network ? NETWORK_SETTINGS : []),
  ];
  return {
    args: [
      ...mounts.flat(),
      ...covered.flatMap((place) => ["--remount-ro", place]),
      ...links.flatMap((place) => ["--symlink", fs.readlinkSync(place), place]),
      ...settings.flatMap((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]),
      // It often lies in a home folder.
      ...["--ro-bind", process.execPath, `${NODE_FOLDER}/node`],
    ],
    path: [...folders.map((folder) => path.join(folder, "bin")), NODE_FOLDER, ...SYSTEM_PATH].join(":"),
  };
}
