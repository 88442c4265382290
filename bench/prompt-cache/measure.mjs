import { createHttpClient } from "../lib/http-client.mjs";
import { buildProject, resetProject, startProject, writeFiles } from "../lib/project.mjs";
import { startProvider } from "./provider.mjs";
import { PRICES, TURNS } from "./session.mjs";
import { SETUPS } from "./setups.mjs";

const TARGET = 0.95;

async function billOf({ subject, dialect, session, files }) {
  const provider = await startProvider(dialect);
  resetProject(subject, 0);
  writeFiles(subject, files);
  buildProject(subject, provider);
  const env = { ANTHROPIC_BASE_URL: provider.url, ANTHROPIC_API_KEY: "unused" };
  const server = await startProject(subject, provider, { env });
  const http = createHttpClient(server.port);
  try {
    const say = session(http);
    for (const { message, steps } of TURNS) {
      provider.steps.push(...steps);
      await say(message).catch((error) => provider.faults.push(error.message));
      if (provider.faults.length || provider.steps.length)
        throw new Error(`${subject.label} failed at "${message}": ${provider.faults.join("; ")}`);
    }
    return provider.bill;
  } finally {
    http.close();
    await server.stop();
    provider.stop();
  }
}

console.log("| | Tokens in | From the cache | To the cache | Of those sent before, read | Bill |\n|-|-:|-:|-:|-:|-:|");
for (const setup of SETUPS.filter(({ subject }) => process.argv.includes(subject.name))) {
  const bill = await billOf(setup);
  const { fresh, read, written, repeated } = bill;
  const dollars = Object.entries(PRICES).reduce((sum, [key, price]) => sum + (bill[key] * price) / 1e6, 0);
  const counts = [fresh + read + written, read, written].map((count) => count.toLocaleString("en"));
  const cells = [setup.label, ...counts, `${((100 * read) / repeated).toFixed(1)}%`, `$${dollars.toFixed(3)}`];
  console.log(`| ${cells.join(" | ")} |`);
  if (setup.subject.kind === "product" && read < repeated * TARGET) process.exitCode = 1;
}
