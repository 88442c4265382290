import pg from "pg";
import { databaseEnv } from "../support/database.mjs";
import { tempFolder } from "../support/project.mjs";

export async function sql(url, text) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(`SET search_path = ${new URL(url).searchParams.get("schema")}`);
  return client.query(text).finally(() => client.end());
}

/** Nodes that share the database and nothing else. */
export function fleet(shop) {
  const env = databaseEnv({ AGENTFOLD_DATA: tempFolder() });
  const node = async (more) => {
    const store = shop.store();
    return { ...store, ...(await store.serve({ ...env, ...more })) };
  };
  return { env, url: env.AGENTFOLD_DATABASE_URL, node };
}
