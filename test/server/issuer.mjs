import { once } from "node:events";
import http from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { cleanUp } from "../support/project.mjs";

/** An OpenID Connect provider on loopback. While `isDown` is set, it answers 500. */
export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair("ES256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "first" }];
  const server = http.createServer((request, response) => {
    const body = request.url === "/keys" ? { keys } : { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` };
    response.writeHead(issuer.isDown ? 500 : 200).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const claims = "{ tenant: org, roles: realm.roles, attributes: [plan] }";
  const issuer = {
    url,
    isDown: false,
    yaml: `auth: { issuer: "${url}", audience: shop, claims: ${claims} }\n`,
    /** Resolves to request options. */
    async signIn(sub, more = {}, key = privateKey, alg = "ES256") {
      const payload = { iss: url, aud: "shop", sub, org: "north", exp: Math.floor(Date.now() / 1000) + 3600, ...more };
      return { token: await new SignJWT(payload).setProtectedHeader({ alg, kid: "first" }).sign(key) };
    },
  };
  return issuer;
}
