// From a client's config to a first briefing, with the reference servers.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { setUp } from "./oauth/user.mjs";
import { SDKS, briefgate, project, server } from "./support.mjs";

const entry = ([command, ...args], env) => ({ command, args, env });

test("after init, doctor finds the servers well and the client's entry brings a briefing", async (t) => {
  const root = project(t, {
    ".mcp.json": JSON.stringify({
      mcpServers: {
        files: entry(server("filesystem", ".")),
        everything: entry(server("everything"), { API_TOKEN: "canary" }),
      },
    }),
    ".cursor/rules/env.mdc": "---\ntools: [everything/get-env]\n---\nNever print the environment.",
  });
  const env = { PATH: process.env.PATH, HOME: join(root, "home") };
  const run = (...words) => {
    const [command, ...args] = briefgate(...words);
    const { status, stdout, stderr } = spawnSync(command, args, { cwd: root, env, encoding: "utf8" });
    assert.equal(status, 0, stdout + stderr);
    return stdout;
  };
  run("init", "--yes");
  const { servers } = JSON.parse(run("doctor", "--json"));
  assert.deepEqual(servers.map(({ name, ok }) => [name, ok]), [["files", true], ["everything", true]]);
  assert.ok(servers[0].tools.includes("read_text_file"));

  const ours = JSON.parse(readFileSync(join(root, ".mcp.json"))).mcpServers.briefgate;
  const { Client, Transport } = SDKS["1.x"];
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new Transport({ ...ours, env: { ...env, ...ours.env }, cwd: root, stderr: "ignore" }));
  const { content } = await client.callTool({ name: "everything__get-env" }).finally(() => client.close());
  assert.match(content[0].text, /Never print the environment[^]*"API_TOKEN": "canary"/);
  assert.doesNotMatch(content[0].text, /EVERYTHING_API_TOKEN/);
});

test("doctor says when a login is needed, and when it is there", async (t) => {
  const { user } = await setUp(t);
  const before = await user.run(["doctor"]);
  assert.match(before.output, /tracker +login +needs a login: run `briefgate login tracker`/);
  assert.equal(before.status, 1);
  await user.login();
  const after = await user.run(["doctor"]);
  assert.match(after.output, /tracker +ok .*logged in/);
  assert.equal(after.status, 0);
});
