// Text whose words are drawn by Zipf's law, the same in every run.
const VOCABULARY = 50_000;

let seed = 1;
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

const letter = () => String.fromCharCode(97 + Math.floor(random() * 26));
const WORDS = Array.from({ length: VOCABULARY }, () => Array.from({ length: 3 + random() * 8 }, letter).join(""));

/** A rank that is uniform in its logarithm follows Zipf's law. */
export const words = (count) =>
  Array.from({ length: count }, () => WORDS[Math.floor(VOCABULARY ** random()) - 1]).join(" ");

export const documentText = (sections = 4) =>
  Array.from({ length: sections }, () => `## ${words(3)}\n\n${words(100)}\n`).join("\n");
