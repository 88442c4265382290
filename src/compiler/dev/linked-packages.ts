import { esbuild } from "../code/esbuild.ts";

/** The files that Node loads from these entries of a workspace's built packages, which are not part of the bundle. */
export async function filesLoadedFrom(entries: string[]): Promise<string[]> {
  const files = new Set(entries);
  if (!files.size) return [];
  await esbuild
    .build({
      entryPoints: entries,
      outdir: "unused",
      bundle: true,
      write: false,
      platform: "node",
      format: "esm",
      mainFields: ["main"],
      conditions: [],
      logLevel: "silent",
      plugins: [
        {
          name: "linked",
          setup: (bundler) =>
            bundler.onLoad({ filter: /./ }, ({ path }) => {
              if (/[/\\]node_modules[/\\]/.test(path)) return { contents: "" };
              files.add(path);
              return undefined;
            }),
        },
      ],
    })
    // Only the files matter. Whether they work is for Node to say.
    .catch(() => {});
  return [...files];
}
