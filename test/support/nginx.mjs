// Debian's nginx, which ends TLS and strips a prefix, with its defaults for all else.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const NGINX = "/usr/sbin/nginx";

export const hasNginx = fs.existsSync(NGINX);

/** For localhost and 127.0.0.1. `file` is for NODE_EXTRA_CA_CERTS. */
export function makeCertificate() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-nginx-"));
  const request = `req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=web -keyout key.pem -out cert.pem -addext subjectAltName=IP:127.0.0.1,DNS:localhost`;
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => fs.readFileSync(`${folder}/${name}.pem`));
  return { folder, key, cert, file: `${folder}/cert.pem` };
}

/** Serves `upstream` at https://127.0.0.1:PORT/agent/. Returns a function that stops it and removes the certificate. */
export function startNginx({ folder }, port, upstream) {
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const settings = `daemon off; master_process off; pid pid; events {}
http {
  access_log off; ${temporary.join(" ")}
  server {
    listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /agent/ { proxy_pass ${upstream}/; proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; }
  }
}`;
  fs.writeFileSync(`${folder}/nginx.conf`, settings);
  const child = spawn(NGINX, ["-p", folder, "-c", "nginx.conf", "-e", "errors.log"], { stdio: "ignore" });
  const exited = once(child, "exit");
  return async () => {
    child.kill();
    await exited;
    fs.rmSync(folder, { recursive: true });
  };
}
