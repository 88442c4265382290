import fc from "fast-check";
import { expect, test } from "vitest";
import { fileInForm } from "../../../src/server/upload-form.ts";

const TYPE = "multipart/form-data; boundary=edge";
const part = (disposition, content) => `--edge\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n${content}\r\n`;
const file = (content) => part('name="file"; filename="größe.csv"', content);
const FIELD = part('name="note"', "text");
const END = "--edge--\r\n";

async function read(form, chunkSize = Infinity, type = TYPE) {
  const bytes = Buffer.from(form);
  async function* body() {
    for (let at = 0; at < bytes.length; at += chunkSize) yield bytes.subarray(at, at + chunkSize);
  }
  const { name, chunks } = await fileInForm(body(), type);
  const taken = [];
  for await (const chunk of chunks) taken.push(Buffer.from(chunk));
  return [name, Buffer.concat(taken).toString()];
}

test("a form's file comes out as it went in, wherever the body is cut into chunks", () => {
  const contents = fc.string({
    unit: fc.constantFrom("\r\n", "\r", "-", "--", "dg", "\r\n--edg", "é", "x".repeat(9000)),
  });
  async function holds(content, chunkSize) {
    const form = FIELD + file(content) + FIELD + END;
    expect(await read(form, chunkSize + (content.length >> 8))).toEqual(["größe.csv", content]);
  }
  return fc.assert(fc.asyncProperty(contents, fc.integer({ min: 1, max: 300 }), holds), { seed: 5, numRuns: 150 });
});

test.each([
  ["nothing", ""],
  ["no file", FIELD + END],
  ["two files", file("a") + file("b") + END],
  ["no end", file("a")],
  ["half a file", file("abcdef").slice(0, -5)],
  ["half a header", file("a").slice(0, 30)],
  ["other words", "hello"],
  ["no boundary", file("a") + END, "multipart/form-data"],
])("a form with %s is refused", async (_, form, type) => {
  for (const chunkSize of [1, 7, Infinity])
    await expect(read(form, chunkSize, type)).rejects.toThrow("exactly one file");
});

test("words after a form's end are passed over", async () => {
  for (const chunkSize of [1, Infinity]) expect((await read(`${file("a")}${END}more words`, chunkSize))[1]).toBe("a");
});
