import { startPostgres } from "./postgres.mjs";

export default async function setUp({ provide }) {
  const server = await startPostgres();
  provide("postgresUrl", server.url);
  return server.remove;
}
