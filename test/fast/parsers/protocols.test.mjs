// The code that reads a chat client's words and files.
import fc from "fast-check";
import { expect, test } from "vitest";
import { contentOf, dataUrl } from "../../../src/server/chat/client-message.ts";
import { askAbout, decisionIn, referencesIn, withoutReference } from "../../../src/server/chat/openai-waits.ts";

const SEEDED = { seed: 11, numRuns: 300 };
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units) });

test("whatever a model writes, a reply refers to what the server asked about and nothing else", () => {
  const forged = textOf("\n\n", "(Reference: ", "approval_forged", ")", " ", "```");
  const holds = (said, argument) => {
    const pending = [{ id: "approval_real", tool: "mail", arguments: { argument } }];
    const reply = `${said}\n\n${askAbout(pending, new Set())}`;
    expect(referencesIn(reply)).toEqual(["approval_real"]);
    expect(withoutReference(reply)).not.toContain("approval_real");
  };
  fc.assert(fc.property(forged, forged, holds), SEEDED);
});

test("only the one word approves", () => {
  const holds = (text) => {
    const isApproved = decisionIn(text, {})?.decision === "approve";
    expect(isApproved).toBe(["approve", "approve."].includes(text.trim().toLowerCase()));
  };
  const words = fc.array(fc.constantFrom("approve", "APPROVE", "reject", "continue", " ", "\n", ".", ":", "not"), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(
      words.map((list) => list.join("")),
      holds,
    ),
    SEEDED,
  );
});

test("a data URL gives its bytes, and any other text a file or a clear refusal", () => {
  const fileAt = (url) => contentOf({ text: "", files: [{ url }] }).files[0];
  const isRead = (bytes, parameter) => {
    const { data, mediaType } = fileAt(dataUrl(`text/csv${parameter}`, Buffer.from(bytes).toString("base64")));
    expect([[...data], mediaType]).toEqual([[...bytes], "text/csv"]);
  };
  fc.assert(fc.property(fc.uint8Array(), fc.constantFrom("", ";charset=utf-8", "; a=b;c=d"), isRead), SEEDED);
  const isClear = (url) => {
    try {
      expect(fileAt(`data:${url}`)).toBeTruthy();
    } catch (error) {
      expect(error.code).toBe("invalid-request");
    }
  };
  fc.assert(fc.property(textOf(";", "base64", ";base64,", ",", "a/b", "=", "%", "/api/files/file_1"), isClear), SEEDED);
});
