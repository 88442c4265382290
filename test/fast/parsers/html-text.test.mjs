import fc from "fast-check";
import { expect, test } from "vitest";
import { htmlText } from "../../../src/features/fetch-page/html-text.ts";

const textOf = (html, slice, signal = new AbortController().signal) =>
  htmlText(html, new URL("http://site.test/a"), signal, slice);

test("a page keeps its title, lists and code, and its links follow its base", async () => {
  const html = `<title>Tea &amp; cake</title><base href="/docs/"><svg><title>Icon</title></svg>
    <ol start="3"><li><p>Boil <b>wa</b>ter</p><ul><li><a href="kettle">Kettle</a></ul><li><a href="#top">Pour</a></ol>
    <pre>if (hot)\n  pour();</pre>One<br>two`;
  const lines = [
    "Tea & cake",
    "3. Boil water",
    "  * Kettle [http://site.test/docs/kettle]",
    "4. Pour",
    "if (hot)\n  pour();",
    "One\ntwo",
  ];
  expect(await textOf(html)).toBe(lines.join("\n\n"));
});

test("a large page lets other work through, and one nested too deeply is refused", async () => {
  const stop = new AbortController();
  setImmediate(() => stop.abort());
  await expect(textOf("<p>Text</p>".repeat(200_000), undefined, stop.signal)).rejects.toThrow("aborted");
  expect(await textOf(`${"<div>".repeat(2000)}deep`)).toBe("deep");
  await expect(textOf("<div>".repeat(400_000))).rejects.toThrow("too deep");
});

test("any markup gives the same text however it is sliced", async () => {
  const unit = fc.constantFrom(
    ..."<p> </p> <li> <ol> </ol> <td> <pre> </pre> <script> </script> <!-- --> </a> <br> &amp; & < > word".split(" "),
    " ",
    "\n",
    '<a href="b">',
  );
  const holds = async (html, slice) => {
    expect(await textOf(html, slice)).toBe(await textOf(html));
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit, size: "medium" }), fc.integer({ min: 3, max: 40 }), holds), {
    seed: 11,
    numRuns: 100,
  });
});
