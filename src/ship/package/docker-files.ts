import fs from "node:fs";
import path from "node:path";
import type { Machine } from "../../core/system/machine.ts";
import type { App } from "./collect.ts";

const MARK = '# Written by "agentfold package", which replaces this file. Remove this line to keep your changes.';

const HEALTH_CHECK =
  "fetch('http://127.0.0.1:' + process.env.PORT + '/health').then((r) => process.exit(r.ok ? 0 : 1), () => process.exit(1))";

export const dockerPlatformOf = ({ cpu }: Machine): string => `linux/${cpu === "x64" ? "amd64" : cpu}`;

/** The Node that the project was installed and tried with, and so the one that its addons suit. */
const baseImageOf = ({ libc }: Machine): string =>
  `node:${Number.parseInt(process.versions.node, 10)}-${libc === "musl" ? "alpine" : "slim"}`;

function installBubblewrap({ libc }: Machine): string {
  const install =
    libc === "musl"
      ? "apk add --no-cache bash bubblewrap util-linux-misc"
      : "apt-get update && apt-get install -y --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*";
  return `# Add the programs that commands use. The agent starts only where its container may make user namespaces.\nRUN ${install}\n`;
}

/** A `base` of the user's own brings its programs with it. */
export const dockerfileOf = ({ name, usesBubblewrap }: App, machine: Machine, base?: string): string => `${MARK}
# The archive's native code is for ${dockerPlatformOf(machine)}.
FROM ${base ?? baseImageOf(machine)}
${usesBubblewrap && !base ? installBubblewrap(machine) : ""}RUN mkdir -p /data && chown 1000:1000 /data
# The code belongs to root, so the agent cannot change it.
ADD ${name}.tgz /opt/
ENV NODE_ENV=production HOST=0.0.0.0 PORT=8080 AGENTFOLD_DATA=/data
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ${JSON.stringify(["node", "-e", HEALTH_CHECK])}
# With no shell in between, SIGTERM reaches Node.
CMD ${JSON.stringify(["node", `/opt/${name}/app.mjs`])}
`;

const required = (variable: string): string =>
  `"\${${variable}:?set it in .env, for example from openssl rand -hex 32}"`;

export const composeFileOf = ({ name, stopSeconds }: App, machine: Machine): string => `${MARK}
# Secrets come from a .env beside this file. The keys of your providers and tools go there too.
name: "${name}"
services:
  agent:
    build: .
    platform: ${dockerPlatformOf(machine)}
    init: true
    restart: unless-stopped
    stop_grace_period: ${stopSeconds}s
    ports: ["127.0.0.1:8080:8080"]
    env_file: [{ path: .env, required: false }]
    environment:
      HOST: 0.0.0.0
      PORT: "8080"
      AGENTFOLD_DATA: /data
      AGENTFOLD_DATABASE_URL: postgres://agent@postgres/agent
      # Apart from the URL, where some characters would need escapes.
      PGPASSWORD: ${required("POSTGRES_PASSWORD")}
      AGENTFOLD_VAULT_KEY: ${required("AGENTFOLD_VAULT_KEY")}
      AGENTFOLD_TOKEN: "\${AGENTFOLD_TOKEN:-}"
    depends_on:
      postgres: { condition: service_healthy }
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: agent
      POSTGRES_DB: agent
      POSTGRES_PASSWORD: ${required("POSTGRES_PASSWORD")}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the server that sets up a new volume does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agent]
      interval: 2s
      retries: 30
volumes:
  postgres:
`;

/** Returns false, and leaves the file alone, if it is the user's own. */
export function writeUnlessEdited(folder: string, name: string, text: string): boolean {
  const file = path.join(folder, name);
  if (fs.existsSync(file) && !fs.readFileSync(file, "utf8").includes(MARK)) return false;
  fs.writeFileSync(file, text);
  return true;
}
