import PostalMime from "postal-mime";
import { expect, test } from "vitest";
import { passedFor } from "../../../src/features/gateways/platforms/mail-results.ts";

const PASS = "dkim=pass header.d=a.test; dmarc=pass(p=NONE) header.from=a.test; spf=pass smtp.mailfrom=b@a.test";
const FAIL = "spf=none smtp.mailfrom=b@a.test";
const HOP = "Received: from a.test";
const fastmail = (verdicts) =>
  ["x-csa=none; x-ptr=pass", "bimi=skipped", "arc=none (no signatures)", verdicts].map(
    (results) => `phl-mx-07.messagingengine.com; ${results}`,
  );
const icloud = (verdict) => [
  "bimi.icloud.com; bimi=none",
  `dmarc.icloud.com; dmarc=${verdict} header.from=a.test`,
  `dkim-verifier.icloud.com; dkim=${verdict} header.d=a.test`,
  `spf.icloud.com; spf=${verdict} smtp.mailfrom=b@a.test`,
];

async function passed(verifiedBy, lines) {
  const headers = lines.map((line) => (line === HOP ? line : `Authentication-Results: ${line}`));
  return Object.values(passedFor(await PostalMime.parse(`${headers.join("\r\n")}\r\n\r\nHi`), "a.test", verifiedBy));
}

test.each([
  ["messagingengine.com", [HOP, ...fastmail(PASS), HOP]],
  ["phl-mx-03.messagingengine.com", fastmail(PASS)],
  ["icloud.com", icloud("pass")],
  ["bimi.icloud.com", icloud("pass")],
  ["atlas206.free.mail.ne1.yahoo.com", [`atlas-production.v2-mail-prod1-gq1.omega.yahoo.com; ${PASS};`]],
  ["MX1.shop.test", [`mx12.shop.test; ${PASS}`]],
])("the verdicts of %s are found", async (verifiedBy, lines) => {
  expect(await passed(verifiedBy, lines)).toEqual([true, true, true]);
});

test.each([
  ["messagingengine.com", [...fastmail(FAIL), ...fastmail(PASS)]],
  ["icloud.com", [...icloud("none"), ...icloud("pass")]],
  ["yahoo.com", [`notyahoo.com; ${PASS}`]],
  ["yahoo.com", [`mx.other.test; ${FAIL}`, `atlas.yahoo.com; ${PASS}`]],
  ["mx.shop.test", [`mx.shop.test; ${FAIL}`, `mx.shop.test; ${PASS}`]],
  ["mx.shop.test", ["mx.shop.test; none", `mx.shop.test; ${PASS}`]],
  ["mx.shop.test", ["mx.shop.test;", `mx.shop.test; ${PASS}`]],
  ["mx.shop.test", ["mx.shop.test; arc=none", HOP, `mx.shop.test; ${PASS}`]],
])("a header that the sender wrote for %s is not believed: %j", async (verifiedBy, lines) => {
  expect(await passed(verifiedBy, lines)).toEqual([false, false, false]);
});
