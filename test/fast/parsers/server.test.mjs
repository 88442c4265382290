import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { visitorAddress } from "../../../src/features/widget/visitor-address.ts";
import { ownerFrom, partsOfOwner } from "../../../src/runtime/access/rules.ts";
import { readBackupFile, writeBackupFile } from "../../../src/store/backup/file.ts";
import { blocksOf, growingBlocks } from "../../../web/markdown/blocks.ts";
import { tempFolder } from "../../support/project.mjs";
import { collect } from "../../support/server.mjs";

const SEEDED = { seed: 11, numRuns: 200 };
const text = (minLength = 0) => fc.string({ unit: "binary", minLength });
const madeOf = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" });

test("an owner reads back as it was made, and other text is refused with the form", () => {
  const parts = fc.record({ source: text(1), tenant: text(1), id: text(1) }, { requiredKeys: ["source", "id"] });
  fc.assert(
    fc.property(parts, madeOf("/", "%", "%2F", "%E0", "a", "é"), (given, typed) => {
      expect(partsOfOwner(ownerFrom(given))).toEqual(given);
      try {
        partsOfOwner(typed.join(""));
      } catch (error) {
        expect(error.message).toContain("SOURCE/TENANT/ID");
      }
    }),
    SEEDED,
  );
});

test("nothing that a visitor puts into X-Forwarded-For changes the address that a proxy adds", () => {
  const forged = madeOf(",", " ", "[", "]", ":", "::", ".", "1", "8.8.4.4", "10.0.0.1", "%eth0", "ffff", "0x7f");
  const addressOf = (hops) => visitorAddress({ header: () => hops, peer: () => "::ffff:127.0.0.1" });
  fc.assert(
    fc.property(forged, (pieces) => {
      expect(addressOf(pieces.join("")) ?? "").toMatch(/^[\d.]*$/);
      expect(addressOf(`${pieces.join("")}, 8.8.8.8`)).toBe("8.8.8.8");
    }),
    SEEDED,
  );
});

test("Markdown that arrives in pieces is parsed as it would be whole", () => {
  const pieces = madeOf(
    "\n",
    "\n\n",
    "\r\n",
    "- ",
    "1. ",
    "[ ] ",
    "[x] ",
    "> ",
    "```",
    "    ",
    "|a|b|",
    "|-|-|",
    "# ",
    "==",
    "*",
    "word",
  );
  const shapeOf = ({ type, content, hidden, children }) => [type, content, hidden, children?.map(shapeOf)];
  const shapes = (blocks) => blocks.map(({ tokens }) => tokens.map(shapeOf));
  fc.assert(
    fc.property(pieces, (parts) => {
      const [grow, whole] = [growingBlocks(), parts.join("")];
      for (let length = 0; length < whole.length; length++) grow(whole.slice(0, length));
      expect(shapes(grow(whole))).toEqual(shapes(blocksOf(whole)));
    }),
    { ...SEEDED, numRuns: 80 },
  );
});

test("a backup's rows read back as they were written, and one that is cut short is refused", async () => {
  const file = path.join(tempFolder(), "backup.gz");
  const rows = fc.array(
    fc.record({ text: text(), number: fc.integer(), data: fc.uint8Array().map((bytes) => Buffer.from(bytes)) }),
  );
  await fc.assert(
    fc.asyncProperty(rows, fc.nat(), async (given, cut) => {
      await writeBackupFile(file, 1, [{ table: "rows", rows: given }]);
      expect(await collect(readBackupFile(file))).toEqual(given.map((row) => ["rows", row]));
      fs.truncateSync(file, cut % fs.statSync(file).size);
      await expect(collect(readBackupFile(file))).rejects.toMatchObject({ code: "invalid-backup" });
    }),
    { ...SEEDED, numRuns: 30 },
  );
});
