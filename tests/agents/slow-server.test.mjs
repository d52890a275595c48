// Codex lists the tools once, and Copilot CLI not within a turn, so a server that is slow to start has to be in that list.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";
import { installed } from "./clients/shared.mjs";

const EVERYTHING = installed("@modelcontextprotocol/server-everything/dist/index.js");
const LATE = `setTimeout(() => import(${JSON.stringify(EVERYTHING)}), 6000)`;
const CONFIG = `${SERVERS.files}[servers.late]\ncommand = "node"\nargs = ${JSON.stringify(["-e", LATE])}\n`;

testEach(
  "the tools of a server that starts long after the others can be called",
  async (t, client) => {
    const agent = await startAgent(t, client, { files: { "briefgate.toml": CONFIG } });
    assert.match(await agent.call(client.tool("late__echo", { message: "hello" })), /Echo: hello/);
  },
  ["codex", "copilot"],
);

testEach(
  "a server that never starts does not take the others' tools with it",
  async (t, client) => {
    const hung = `[servers.hung]\ncommand = "node"\nargs = ["-e", "process.stdin.resume()"]\n`;
    const agent = await startAgent(t, client, { files: { "briefgate.toml": SERVERS.everything + hung } });
    assert.match(await agent.call(client.tool("everything__echo", { message: "hello" })), /Echo: hello/);
  },
  ["codex", "copilot"],
);
