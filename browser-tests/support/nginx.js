// nginx with a certificate of its own, and the `location` block of docs/operations.md.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const MANUAL = readFileSync(new URL("../../docs/operations.md", import.meta.url), "utf8");

async function freePorts(count) {
  const probes = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(probes.map((probe) => once(probe, "listening")));
  const ports = probes.map((probe) => probe.address().port);
  await Promise.all(probes.map((probe) => once(probe.close(), "close")));
  return ports;
}

const isListening = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy())).on("error", () => resolve(false));
  });

/** `behind` is the port to which it passes requests. */
export async function startNginx(t) {
  const [folder, [port, behind]] = [mkdtempSync(join(tmpdir(), "evalgate-nginx-")), await freePorts(2)];
  const certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem";
  execFileSync("openssl", certify.split(" "), { cwd: folder, stdio: "ignore" });
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off; ${scratch.join(" ")}
      server {
        listen 127.0.0.1:${port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
        ${MANUAL.match(/```nginx\n([^`]+)/)[1].replace(":3000", `:${behind}`)}
      }
    }`,
  );
  const nginx = spawn("nginx", ["-p", folder, "-c", "nginx.conf", "-e", "stderr"], {
    env: { PATH: `${process.env.PATH}:/usr/sbin` },
    stdio: ["ignore", "ignore", "inherit"],
  });
  await once(nginx, "spawn");
  t.after(() => {
    nginx.kill("SIGKILL");
    rmSync(folder, { recursive: true });
  });
  while (!(await isListening(port))) {
    if (nginx.exitCode !== null) throw new Error("nginx did not start.");
    await pause(50);
  }
  return { origin: `https://127.0.0.1:${port}`, behind };
}
