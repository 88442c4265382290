import fs from "node:fs";
import { serve } from "@hono/node-server";
import { createApp } from "./app/app.ts";
import { openServices } from "./app/services.ts";
import { createAgent } from "./assistant/.build/app/agent.mjs";

// A mounted agent reads only the process's environment.
if (fs.existsSync("assistant/.env")) process.loadEnvFile("assistant/.env");
fs.mkdirSync(".data", { recursive: true });
const services = openServices(".data/app.db");
// The agent's tools get the app's own objects.
const agent = await createAgent({ services, data: ".data/assistant" });

const server = serve(
  {
    fetch: createApp(services, agent).fetch,
    hostname: process.env.HOST ?? "127.0.0.1",
    port: Number(process.env.PORT ?? 3000),
  },
  ({ address, port }) => console.log(`Open http://${address}:${port}`),
);

for (const signal of ["SIGINT", "SIGTERM"])
  process.once(signal, async () => {
    server.close();
    // Steps under way finish while the database is still open.
    await agent.close();
    services.database.close();
  });
