// Preloaded into a server under test. Adapters fetch files only from HTTPS addresses with a name, so TEST_HOSTS maps the
// starts of such addresses, all under .test, to mocks on loopback. Any other HTTPS request fails.
const http = require("node:http");
const https = require("node:https");

const hosts = Object.entries(JSON.parse(process.env.TEST_HOSTS));

function mockOf(address) {
  const [start, mock] = hosts.find(([each]) => address.startsWith(each)) ?? [];
  if (!start) throw new Error(`There is no mock for ${address}.`);
  return mock + address.slice(start.length);
}

https.request = (...parts) => {
  const { hostname, path, method, headers, signal } = parts.at(-2);
  const address = parts.length === 3 ? `${parts[0]}` : `https://${hostname}${path}`;
  return http.request(mockOf(address), { method, headers, signal }, parts.at(-1));
};
require("node:module").syncBuiltinESMExports();

const { fetch } = globalThis;
globalThis.fetch = (url, init) => fetch(`${url}`.startsWith("https:") ? mockOf(`${url}`) : url, init);
