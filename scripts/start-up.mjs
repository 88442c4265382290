// Which chunks are loaded together, and so become one file in `mergeStartUp`.
import { loadedWith } from "./merge-start-up.mjs";

/** Running a chunk of this size costs every verb far less than finding it costs those that need it. */
const CHEAP_BYTES = 5000;

/** The chunks that were made for the entry points, static or dynamic, whose sources match. */
const entriesLike = ({ outputs }, pattern) =>
  Object.keys(outputs).filter((file) => pattern.test(outputs[file].entryPoint ?? ""));

/** What a server loads, and what the usual formats share to reach a model. */
export function runtimeStartUp(metafile) {
  const [, ...shared] = loadedWith(metafile, ...entriesLike(metafile, /^src\/models\/chat\.ts$/));
  return { atStart: new Set([...loadedWith(metafile, ...entriesLike(metafile, /^src\/app\/serve\.ts$/)), ...shared]) };
}

export function libraryStartUp(metafile) {
  const { outputs } = metafile;
  const entries = (pattern) => entriesLike(metafile, pattern);
  const holds = (pattern) => (file) =>
    [...loadedWith(metafile, file)].some((each) =>
      Object.keys(outputs[each].inputs).some((input) => pattern.test(input)),
    );
  const taken = new Set();

  /** The shared chunks that `files` load, less those that would then slow the `spared` down. */
  function groupOf(files, spared, isWanted = () => true) {
    const left = loadedWith(metafile, ...spared);
    const isFree = (file) => !outputs[file].entryPoint && !left.has(file) && !taken.has(file);
    const group = new Set([...loadedWith(metafile, ...files)].filter((file) => isFree(file) && isWanted(file)));
    for (const file of group) taken.add(file);
    return group;
  }

  const forHosts = entries(/^src\/(testing\/)?index\.ts$/);
  const allWithout = (pattern) => [
    ...forHosts,
    ...entries(/^src\/cli\/verbs\//).filter((verb) => !holds(pattern)(verb)),
  ];
  // A host's app must not load the command line's own code with the library.
  const isOwn = holds(/^src\/(cli|app)\/|\/code-cache\.ts$/);
  const ofEveryVerb = entries(/^src\/cli\/(main|verbs\/invoke)\.ts$/);
  const ofStore = entries(/^src\/cli\/verbs\/token\.ts$/);
  const ofCompiler = entries(/^src\/compiler\/(build\/build|settings\/settings-file|code\/bundle)\.ts$/);
  const common = groupOf(ofEveryVerb, [], (file) => !isOwn(file));
  // Node's own modules are dear to load, however small the chunk that asks for one.
  const isCheap = (file) =>
    common.has(file) ||
    (outputs[file].bytes < CHEAP_BYTES &&
      !Object.keys(outputs[file].inputs).some((input) => input.includes("builtin:")));
  const cheap = groupOf(
    [...ofStore, ...ofCompiler],
    [],
    (file) => !isOwn(file) && [...loadedWith(metafile, file)].every(isCheap),
  );
  const groups = [
    groupOf(ofEveryVerb, forHosts),
    groupOf(ofStore, allWithout(/^src\/store\/open-store\.ts$/)),
    groupOf(ofCompiler, allWithout(/^src\/compiler\/settings\/compile-settings\.ts$/)),
  ];
  return { atStart: new Set([...common, ...cheap]), groups, first: entries(/^src\/cli\/bin\.ts$/)[0] };
}
