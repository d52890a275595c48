#!/usr/bin/env node
// Runs the binary from this platform's package, which npm installs as an optional dependency.

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;

const platform = `${process.platform}-${process.arch}`;
const isWindows = process.platform === "win32";
let binary = "";
try {
  binary = require.resolve(`briefgate-${platform}/briefgate${isWindows ? ".exe" : ""}`);
} catch {
  console.error(`The package briefgate-${platform} is not installed. Install without --omit=optional, or build briefgate with cargo.`);
  process.exit(1);
}

// Where Node can, it makes way, so that signals and memory are the binary's alone.
if (!isWindows && process.execve) {
  process.removeAllListeners("warning");
  process.execve(binary, [binary, ...process.argv.slice(2)], process.env);
}
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  process.on(signal, () => child.kill(signal));
}
child.on("exit", (code, signal) => process.exit(signal ? 128 + signals[signal] : code));
