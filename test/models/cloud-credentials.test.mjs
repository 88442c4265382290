// Each cloud's real library signs in, against files and a server of the test's own. Instance metadata is switched off.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, expect, test, vi } from "vitest";
import { cleanUp, project, REPOSITORY, tempFolder, write } from "../support/project.mjs";
import { PROVIDERS } from "./formats.mjs";
import { open } from "./harness.mjs";

const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ASSUMEDKEY</AccessKeyId>
<SecretAccessKey>secret</SecretAccessKey><SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`;
const expires_on = `${Math.floor(Date.now() / 1000) + 86_400}`;
const TOKENS = {
  sts: ASSUMED,
  entra: JSON.stringify({ access_token: "entra-token", expires_on, token_type: "Bearer" }),
  google: JSON.stringify({ access_token: "google-token", expires_in: 3600, token_type: "Bearer" }),
};

const requests = [];
const server = http.createServer(async (request, response) => {
  const [, name] = request.url.split(/[/?]/);
  requests.push({ name, url: request.url, headers: request.headers, body: await text(request) });
  if (TOKENS[name]) response.setHeader("content-type", name === "sts" ? "text/xml" : "application/json");
  for (const piece of TOKENS[name] ? [TOKENS[name]] : PROVIDERS[name].format.write({ text: "Hello." }))
    response.write(piece);
  response.end();
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
cleanUp(() => server.close().closeAllConnections());
const url = `http://127.0.0.1:${server.address().port}`;
const sentTo = (wanted) => requests.filter(({ name }) => name === wanted);

const home = tempFolder();
write(home, {
  credentials: "[work]\naws_access_key_id = WORKKEY\naws_secret_access_key = secret\n",
  config: "[profile billing]\nrole_arn = arn:aws:iam::123456789012:role/billing\nsource_profile = work\n",
  subject: "a-workload-token",
  "google.json": JSON.stringify({
    type: "external_account",
    audience: "//iam.example/projects/1/locations/global/workloadIdentityPools/p/providers/p",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${url}/google`,
    credential_source: { file: path.join(home, "subject") },
  }),
});
for (const name of Object.keys(process.env))
  if (/^(AWS|AZURE|GOOGLE|GCLOUD|IDENTITY|MSI|IMDS)_/.test(name)) vi.stubEnv(name, undefined);
const ENV = {
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_SHARED_CREDENTIALS_FILE: path.join(home, "credentials"),
  AWS_CONFIG_FILE: path.join(home, "config"),
  AWS_ENDPOINT_URL: `${url}/sts`,
  AWS_PROFILE: "work",
  AWS_REGION: "us-east-1",
  // Only App Service's way, whose address is in a variable.
  AZURE_TOKEN_CREDENTIALS: "ManagedIdentityCredential",
  AZURE_POD_IDENTITY_AUTHORITY_HOST: `${url}/entra`,
  IDENTITY_ENDPOINT: `${url}/entra`,
  IDENTITY_HEADER: "a-header",
  METADATA_SERVER_DETECTION: "none",
  GOOGLE_APPLICATION_CREDENTIALS: path.join(home, "google.json"),
  GOOGLE_CLOUD_PROJECT: "shop",
};
for (const [name, value] of Object.entries(ENV)) vi.stubEnv(name, value);
afterAll(() => vi.unstubAllEnvs());

const bedrock = { type: "bedrock", baseUrl: `${url}/bedrock` };
const providers = {
  usual: bedrock,
  role: { ...bedrock, awsProfile: "billing", settings: { region: "eu-west-1" } },
  nobody: { ...bedrock, awsProfile: "nobody" },
  azure: { baseUrl: `${url}/azure`, entra: true },
  vertex: { baseUrl: `${url}/anthropic` },
};
const MODELS = { azure: "gpt-5.1", vertex: "claude-sonnet-4-5@20250929" };
const profiles = Object.fromEntries(
  Object.keys(providers).map((name) => [name, { model: `${name}/${MODELS[name] ?? PROVIDERS.bedrock.model}` }]),
);
const folder = project({ "Agent.yaml": JSON.stringify({ providers, profiles }) });
const PACKAGES = {
  "@ai-sdk": "@ai-sdk",
  "@azure": "@azure",
  "@aws-sdk/credential-providers": "aws-credential-providers",
};
fs.mkdirSync(path.join(folder, "node_modules/@aws-sdk"), { recursive: true });
for (const [name, ours] of Object.entries(PACKAGES))
  fs.symlinkSync(path.join(REPOSITORY, "node_modules", ours), path.join(folder, "node_modules", name), "junction");
const agent = await open(folder, { data: tempFolder() });

/** Two turns, which should share one sign-in. */
async function askTwice(profile) {
  for (const message of ["One", "Two"])
    expect(await agent.run(message, { profile })).toMatchObject({ output: "Hello." });
  return requests.at(-1);
}

test("Bedrock signs with the environment's profile", async () => {
  expect((await askTwice("usual")).headers.authorization).toMatch(/Credential=WORKKEY\/\d+\/us-east-1\/bedrock/);
});

test("Bedrock assumes its profile's role, whatever key the environment has", async () => {
  vi.stubEnv("AWS_BEARER_TOKEN_BEDROCK", "another-key");
  const { headers } = await askTwice("role");
  expect(headers.authorization).toMatch(/Credential=ASSUMEDKEY\/\d+\/eu-west-1\/bedrock/);
  expect(headers["x-amz-security-token"]).toBe("session");
  expect(sentTo("sts")).toHaveLength(1);
});

test("a profile with no credentials fails at once", async () => {
  expect((await agent.run("Hi", { profile: "nobody" })).error.code).toBe("model-auth");
});

test("Azure gets a token from Entra, and no key", async () => {
  const { headers } = await askTwice("azure");
  expect([headers.authorization, headers["api-key"]]).toEqual(["Bearer entra-token", undefined]);
  expect(sentTo("entra")).toMatchObject([{ url: expect.stringContaining("cognitiveservices.azure.com") }]);
});

test("Claude on Vertex gets Anthropic's format and cache marks, with Google's token", async () => {
  const sent = await askTwice("vertex");
  expect(sent.url).toBe(`/anthropic/${MODELS.vertex}:streamRawPredict`);
  expect(sent.headers.authorization).toBe("Bearer google-token");
  expect(JSON.parse(sent.body)).toMatchObject({
    anthropic_version: "vertex-2023-10-16",
    system: [{ cache_control: { type: "ephemeral" } }],
  });
  expect(sentTo("google")).toHaveLength(1);
});
