import { expect, test } from "vitest";
import { proxyFor } from "../../../src/core/system/proxy.ts";

const isProxied = (url, NO_PROXY) => !!proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY });

test.each([
  ["https://api.example.test", "", true],
  ["http://api.example.test", "", false],
  ["https://localhost:8443", "", false],
  ["https://127.0.0.2", "", false],
  ["https://[::1]", "", false],
  ["https://api.example.test", "*", false],
  ["https://api.example.test", "other.test, EXAMPLE.test", false],
  ["https://example.test", "*.example.test", false],
  ["https://badexample.test", ".example.test", true],
  ["https://example.test", "example.test:443", false],
  ["https://example.test", "example.test:8443", true],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://192.0.2.7", "192.0.2.0/99,2.7,192.0.2.8", true],
  ["https://[2001:db8::7]", "2001:db8::/32", false],
  ["https://[2001:db8::7]:8443", "[2001:db8::7]:8443", false],
])("%s with NO_PROXY=%s goes through the proxy: %s", (url, exempt, expected) => {
  expect(isProxied(url, exempt)).toBe(expected);
});

test("a proxy of another kind is refused by the variable's name alone", () => {
  const choose = () => proxyFor(new URL("https://example.test"), { https_proxy: "socks5://ada:secret@proxy.test" });
  expect(choose).toThrow(/^HTTPS_PROXY is not an http:\/\/ or https:\/\/ address\. [\w ]+\.$/);
});
