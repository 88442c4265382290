// Debian's Dovecot, for IMAP and for SMTP with a password, and aiosmtpd behind it, which puts all mail in one folder.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { freePort } from "./postgres.mjs";

const PARTS = ["/usr/lib/dovecot/imap", "/usr/lib/dovecot/submission", "/usr/lib/python3/dist-packages/aiosmtpd"];
export const hasMailServer = PARTS.every((part) => fs.existsSync(part));

export async function startMailServer(password) {
  // Dovecot reads no mail as root.
  const user = process.getuid() === 0 ? "nobody" : os.userInfo().username;
  const [uid, gid, group] = ["-u", "-g", "-gn"].map((flag) =>
    execFileSync("id", [flag, user], { encoding: "utf8" }).trim(),
  );
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "agentfold-mail-"));
  fs.chownSync(folder, Number(uid), Number(gid));
  const ports = {};
  for (const name of ["imap", "imaps", "submission", "submissions", "smtp"]) ports[name] = await freePort();
  const certificate = `${folder}/cert.pem`;
  const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=mail -keyout key.pem";
  execFileSync("openssl", [...request.split(" "), "-out", certificate, "-addext", "subjectAltName=IP:127.0.0.1"], {
    ...{ uid: Number(uid), gid: Number(gid), cwd: folder, stdio: "ignore" },
  });
  const listener = (name, ssl) => `inet_listener ${name} {\n port = ${ports[name]}\n ssl = ${ssl}\n }`;
  const login = (name) =>
    `service ${name}-login {\n chroot =\n ${listener(name, "no")}\n ${listener(`${name}s`, "yes")}\n}`;
  const settings = `base_dir = ${folder}/run
state_dir = ${folder}/state
log_path = ${folder}/log
listen = 127.0.0.1
protocols = imap submission
ssl = yes
ssl_cert = <${certificate}
ssl_key = <${folder}/key.pem
default_internal_user = ${user}
default_login_user = ${user}
default_internal_group = ${group}
mail_location = maildir:${folder}/mail
submission_relay_host = 127.0.0.1
submission_relay_port = ${ports.smtp}
passdb {\n driver = static\n args = password=${password}\n}
userdb {\n driver = static\n args = uid=${uid} gid=${gid} home=${folder}\n}
service anvil {\n chroot =\n}
${login("imap")}
${login("submission")}
`;
  fs.writeFileSync(`${folder}/dovecot.conf`, settings);
  const options = { uid: Number(uid), gid: Number(gid), cwd: folder, stdio: ["ignore", "ignore", "inherit"] };
  const relay = ["-m", "aiosmtpd", "-n", "-l", `127.0.0.1:${ports.smtp}`, "-c", "aiosmtpd.handlers.Mailbox", "mail"];
  const servers = [
    spawn("/usr/bin/python3", relay, options),
    spawn("/usr/sbin/dovecot", ["-F", "-c", `${folder}/dovecot.conf`], options),
  ];
  const exits = servers.map((server) => once(server, "exit"));
  return {
    ports,
    certificate,
    async stop() {
      for (const server of servers) server.kill();
      await Promise.all(exits);
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    },
    /** Everything that has been delivered, to anyone. */
    read: () =>
      ["new", "cur"].flatMap((part) =>
        fs.readdirSync(`${folder}/mail/${part}`).map((name) => fs.readFileSync(`${folder}/mail/${part}/${name}`)),
      ),
  };
}
