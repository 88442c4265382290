// What a sample is decides which tests take it. A new kind needs a test that asks for it.
import { SAMPLES } from "./pages.mjs";

const isScript = ({ language }) => ["ts", "tsx", "js"].includes(language);
const isPlain = ({ language }) => ["", "text"].includes(language);
const isJsonWith = (key, { language, text }) => language === "json" && text.includes(`"${key}":`);
const isUnder = (folders, { file = "" }) => folders.includes(file.split("/")[0]);

const CONVENTIONS = ["commands", "gateways", "interceptors", "mcp", "schedules", "services.ts", "skills"];

/** The address of the reader's own server, as the manual spells it. */
export const OWN_SERVER =
  /(?:https?:\/\/)?(?:127\.0\.0\.1:8080|localhost:8080)|https:\/\/(?:agent\.example\.com|HOST)/g;
export const namesOwnServer = (text) => text.search(OWN_SERVER) >= 0;

const KINDS = {
  // project.test.mjs
  script: (sample) => isScript(sample) && !KINDS.translation(sample) && !KINDS.program(sample),
  tool: (sample) => KINDS.script(sample) && sample.text.includes("@AITool"),
  convention: (sample) => isUnder(CONVENTIONS, sample),
  settings: ({ language, file = "Agent.yaml" }) => language === "yaml" && file === "Agent.yaml",
  test: (sample) => isUnder(["tests"], sample),
  testFailure: (sample) => isPlain(sample) && sample.text.includes("\nTranscript:\n"),
  eval: (sample) => isUnder(["evals"], sample),
  target: (sample) => isUnder(["deploy"], sample),
  boxlang: ({ file }) => file?.endsWith(".bx"),
  translation: (sample) => isScript(sample) && sample.previous && KINDS.boxlang(sample.previous),
  // programs.test.mjs
  program: (sample) => isScript(sample) && /\btools\.\w+\(\{/.test(sample.text) && /^return /m.test(sample.text),
  // shell.test.mjs
  shell: ({ language }) => language === "sh",
  mcpClient: (sample) => isJsonWith("mcpServers", sample),
  // http.test.mjs
  caller: (sample) => isScript(sample) && namesOwnServer(sample.text),
  runResult: (sample) => isJsonWith("runId", sample),
  scriptTag: ({ language, text }) => language === "html" && /^<script src=".*<\/script>\n$/.test(text),
  prometheus: ({ file }) => file === "prometheus.yml",
  // walk-through.test.mjs
  devLog: (sample) => isPlain(sample) && /^\d\d:\d\d:\d\d /.test(sample.text),
  devStatus: (sample) => isJsonWith("diagnostics", sample),
  // There is nothing to run in a drawing.
  drawing: (sample) => isPlain(sample) && /[├└]/.test(sample.text),
};

export const kindsOf = (sample) => Object.keys(KINDS).filter((kind) => KINDS[kind](sample));

export function samplesOf(kind) {
  const samples = SAMPLES.filter(KINDS[kind]);
  if (!samples.length) throw new Error(`The manual has no sample of the kind "${kind}" any more. Remove its test.`);
  return samples;
}
