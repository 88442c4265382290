/**
 * TypeScript's JavaScript API is bundled, because loading its dozens of modules slows every build.
 * This esbuild plugin leaves the one that finds the native checker in the installed package, beside what it looks for.
 */
export const installedChecker = {
  name: "installed-checker",
  setup(build) {
    build.onLoad({ filter: /[/\\]typescript[/\\]lib[/\\]getExePath\.js$/ }, () => ({
      contents: `const place = new URL("lib/getExePath.js", import.meta.resolve("typescript/package.json"));
        export default (await import(place.href)).default;`,
    }));
  },
};
