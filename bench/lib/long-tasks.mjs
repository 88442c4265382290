// Says what a page's long tasks were, from Chromium's trace. A task's own CPU time tells work from a busy machine.
const LONG_MS = 50;
const PARTS = [
  "FunctionCall",
  "RunMicrotasks",
  "UpdateLayoutTree",
  "Layout",
  "PrePaint",
  "Paint",
  "MinorGC",
  "MajorGC",
];

export const startTrace = (browser, page) =>
  browser.startTracing(page, { categories: ["devtools.timeline", "disabled-by-default-devtools.timeline"] });

/** Resolves to a sentence. */
export async function endTrace(browser) {
  const { traceEvents } = JSON.parse(await browser.stopTracing());
  const { pid, tid } = traceEvents.find(({ name }) => name === "Layout");
  const events = traceEvents.filter((event) => event.pid === pid && event.tid === tid && event.tdur);
  const tasks = events.filter(({ name }) => name === "RunTask").sort((a, b) => b.tdur - a.tdur);
  const count = (key) => tasks.filter((task) => task[key] > LONG_MS * 1000).length;
  const [{ ts, dur, tdur }] = tasks;
  const within = events.filter((event) => event.ts >= ts && event.ts < ts + dur);
  const parts = PARTS.flatMap((part) => {
    const time = within.reduce((sum, { name, tdur }) => sum + (name === part ? tdur / 1000 : 0), 0);
    return time >= 1 ? `${part} ${time.toFixed(0)}` : [];
  });
  return `${count("dur")} long by the clock, ${count("tdur")} by CPU time. The dearest took ${(tdur / 1000).toFixed(0)} ms of CPU: ${parts.join(", ")}.`;
}
