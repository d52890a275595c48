// A real Redis, and a real nginx with the config that deploy/ ships.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { project } from "../support.mjs";
import { CANARY, freePort, run, send, until } from "./support.mjs";

const PASSWORD = `ab/cd+ef=#?@-${CANARY}`;

/** It keeps nothing on disk, so each `start` is an empty one. `env` is for the gateways. */
export async function redis(t, { tls = false } = {}) {
  const [port, folder] = [await freePort(), project(t, {})];
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  let listening = ["--port", port];
  if (tls) {
    const names = ["-subj", "/CN=redis", "-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"];
    const kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    execFileSync("openssl", ["req", "-x509", ...kind, ...names, "-keyout", key, "-out", certificate], { stdio: "ignore" });
    listening = ["--port", 0, "--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"];
  }
  const own = {
    entry: `[state]\nurl = "${tls ? "rediss" : "redis"}://:\${PASSWORD}@127.0.0.1:${port}"\n`,
    env: { PASSWORD, ...(tls && { SSL_CERT_FILE: certificate }) },
    cli: (...args) => ["redis-cli", "-p", port, "-a", PASSWORD, "--no-auth-warning", ...args],
    ask: (...args) => execFileSync("redis-cli", own.cli(...args).slice(1), { encoding: "utf8", maxBuffer: 1 << 26 }),
    async start() {
      own.process = run(t, ["redis-server", ...listening, "--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]);
      await own.process.said(/Ready to accept/);
    },
  };
  await own.start();
  return own;
}

/** Round robin over these replicas. */
export async function nginx(t, replicas) {
  const port = await freePort();
  const site = readFileSync(new URL("../../../deploy/nginx.conf", import.meta.url), "utf8")
    .replace(/(^ +server gateway.*\n)+/m, replicas.map((own) => `server 127.0.0.1:${own.port};\n`).join(""))
    .replace("listen 8080", `listen 127.0.0.1:${port}`);
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path .;`).join(" ");
  const config = `daemon off; master_process off; pid pid; events {} http { access_log off; ${folders}\n${site} }`;
  const folder = project(t, { "nginx.conf": config });
  run(t, ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  const origin = `http://127.0.0.1:${port}`;
  await until(async () => (await send(`${origin}/readyz`)).status === 200);
  return { origin };
}
