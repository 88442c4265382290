import { execFileSync } from "node:child_process";
import pg from "pg";
import { afterEach, beforeAll, expect, inject, test, vi } from "vitest";
import { parseAddress } from "../../src/store/postgres/address.ts";
import { unusable } from "../../src/store/postgres/failures.ts";
import { Pool } from "../../src/store/postgres/pool.ts";
import { startPostgres } from "../support/postgres.mjs";
import { cli } from "../support/process.mjs";
import { cleanUp, project, read, tempFolder, write } from "../support/project.mjs";

const HBA = `hostssl all agent all trust
hostssl all certified all cert
hostnossl all plain all trust
host all either all trust
`;
let folder;
let port;

function certify(name, subject, authority) {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", `${name}.key`];
  const signer = authority ? ["-CA", `${authority}.crt`, "-CAkey", `${authority}.key`] : [];
  const args = ["req", "-x509", ...key, ...signer, "-subj", `/CN=${subject}`, "-out", `${name}.crt`];
  execFileSync("openssl", args, { cwd: folder, stdio: "ignore" });
}

beforeAll(async () => {
  folder = tempFolder();
  for (const name of ["ours", "other"]) certify(name, name);
  certify("server", "localhost", "ours");
  certify("client", "certified", "ours");
  const files = ["server.crt", "server.key", "ours.crt"].map((name) => [name, read(folder, name)]);
  const settings = { fsync: "off", ssl: "on", ssl_ca_file: "'ours.crt'" };
  const database = await startPostgres(settings, { ...Object.fromEntries(files), "pg_hba.conf": HBA });
  cleanUp(database.remove);
  port = database.port;
  const client = new pg.Client({ connectionString: database.url, ssl: { rejectUnauthorized: false } });
  await client.connect();
  await client.query("CREATE ROLE certified LOGIN; CREATE ROLE plain LOGIN; CREATE ROLE either LOGIN");
  await client.end();
});

afterEach(() => void vi.unstubAllEnvs());

const urlOf = (who, options) => `postgres://${who}:${port}/postgres?${options.replaceAll("@", `${folder}/`)}`;

/** "encrypted", "plain", or why there is no connection. */
async function connect(url, env = {}) {
  for (const [name, value] of Object.entries({ HOME: folder, ...env })) vi.stubEnv(name, value);
  let pool;
  try {
    pool = new Pool(parseAddress(url));
    const sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    const [{ ssl }] = await pool.use((connection) => connection.alone(sql));
    return ssl ? "encrypted" : "plain";
  } catch (error) {
    return unusable(error).message;
  } finally {
    await pool?.close();
  }
}

// The certificate is for "localhost" and not for its address.
test.each([
  ["either@localhost", "", /^encrypted/],
  ["either@localhost", "sslmode=disable", /^plain/],
  ["either@localhost", "sslmode=allow", /^plain/],
  ["agent@localhost", "sslmode=allow", /^encrypted/],
  ["plain@localhost", "sslmode=prefer", /^plain/],
  ["plain@localhost", "sslmode=require", /pg_hba/],
  ["agent@127.0.0.1", "sslmode=require", /^encrypted/],
  ["agent@127.0.0.1", "sslmode=require&sslrootcert=@ours.crt", /^encrypted/],
  ["either@localhost", "sslmode=require&sslrootcert=@other.crt", /sslrootcert/],
  ["either@localhost", "sslmode=require&channel_binding=require", /sslrootcert/],
  ["agent@127.0.0.1", "sslmode=verify-ca&sslrootcert=@ours.crt", /^encrypted/],
  ["either@localhost", "sslmode=verify-ca", /sslrootcert/],
  ["agent@localhost", "sslmode=verify-full&sslrootcert=@ours.crt", /^encrypted/],
  ["either@127.0.0.1", "sslmode=verify-full&sslrootcert=@ours.crt", /a name that the certificate holds/],
  ["either@localhost", "sslmode=verify-full", /sslrootcert/],
  ["either@localhost", "sslrootcert=system", /sslrootcert=FILE/],
  ["either@localhost", "sslrootcert=@other.crt", /sslrootcert=FILE/],
  ["either@localhost", "ssl=true", /sslrootcert/],
  ["either@localhost", "sslmode=no-verify", /^encrypted/],
  ["either@localhost", "sslmode=require&sslrootcert=@missing.crt", /"sslrootcert" a file that can be read/],
  ["either@localhost", "sslmode=verify_full", /"sslmode" one of/],
  ["certified@localhost", "sslmode=require&sslcert=@client.crt&sslkey=@client.key", /^encrypted/],
])("%s with %j", async (who, options, expected) => {
  expect(await connect(urlOf(who, options))).toMatch(expected);
});

test("the variables and the home folder count where the URL is silent", async () => {
  const url = urlOf("either@localhost", "");
  const home = write(tempFolder(), { ".postgresql/root.crt": read(folder, "other.crt") });
  expect(await connect(url, { PGSSLMODE: "require", HOME: home })).toMatch(/sslrootcert/);
  expect(await connect(url, { PGSSLMODE: "verify-full", PGSSLROOTCERT: `${folder}/ours.crt` })).toBe("encrypted");
  expect(await connect(`${url}sslmode=disable`, { PGSSLMODE: "require" })).toBe("plain");
});

test("a server without TLS is used only if the mode allows that", async () => {
  expect(await connect(inject("postgresUrl"))).toBe("plain");
  expect(await connect(`${inject("postgresUrl")}?sslmode=require`)).toMatch(/does not support SSL/);
});

test("a command works with sslmode=require and a private authority, and prints no warning", async () => {
  const env = { AGENTFOLD_DATABASE_URL: urlOf("agent@127.0.0.1", "sslmode=require") };
  const { code, stderr } = await cli(project(), ["token", "create", "ada"], { env });
  expect([code, stderr]).toEqual([0, expect.not.stringMatching(/SSL|warning/i)]);
});
