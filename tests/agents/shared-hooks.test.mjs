// Projects in which a client finds our hook in more files than its own, or only in another's.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

import { startAgent, testEach } from "./agent.mjs";

const RULES = {
  "always.md": "---\nalways: true\n---\nSpeak plainly.",
  "deny.md": "---\nwrites: [denied]\naction: deny\n---\nNever make that file.",
  "order.md": "---\ncommands: [mkdir]\nrequires: { commands: [test] }\naction: deny\n---\nTest first.",
  "output.md": "---\noutput: '^deadlock'\n---\nRetry once.",
  "finish.md": "---\nat: finish\nrequires: { commands: [date] }\naction: hold\n---\nNote the date.",
};
const ALL = ["claude", "codex", "gemini", "opencode", "copilot", "cursor", "vscode"];

/** @type {(root: string, ...args: string[]) => string} */
function briefgate(root, ...args) {
  const binary = resolve(process.env.BRIEFGATE);
  const env = { PATH: dirname(binary), HOME: join(root, "../home"), BRIEFGATE_HOME: join(root, "../state") };
  return execFileSync(binary, args, { cwd: root, env, encoding: "utf8" });
}

/**
 * The same client, in a project with no servers that `init` has set up for these clients.
 * @type {<Client extends object>(client: Client, names: string[]) => Client}
 */
function setUpFor(client, names) {
  /** @type {(setup: {root: string}) => object} */
  const project = ({ root }) => {
    mkdirSync(join(root, ".briefgate/rules"), { recursive: true });
    for (const [name, text] of Object.entries(RULES)) writeFileSync(join(root, ".briefgate/rules", name), text);
    briefgate(root, "init", "--yes", ...names.flatMap((name) => ["--client", name]));
    return {};
  };
  return { ...client, project };
}

for (const [where, names] of [["all seven are set up", ALL], ["only Claude Code is set up", ["claude"]]]) {
  testEach(`where ${where}, each event is dealt with once`, async (t, client) => {
    const agent = await startAgent(t, setUpFor(client, names), { files: {} });
    /** @type {(text: string) => number} */
    const count = (text) => agent.request.whole.split(text).length - 1;
    assert.deepEqual([count("adds its own project rules"), count("Speak plainly.")], [1, 1]);

    await agent.call(client.shell("touch denied"));
    await agent.call(client.shell("echo deadlock"));
    assert.deepEqual([agent.has("denied"), count("Never make that file."), count("Retry once.")], [false, 1, 1]);
    const entries = briefgate(agent.root, "log", "--json").trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(new Set(entries.map((entry) => entry.client)), new Set(["copilot-cli"]));
    assert.equal(entries.filter((entry) => entry.tool.endsWith("Bash")).length, 3, "two calls, and one result that brought a rule");

    assert.match(await agent.say("Done."), /Note the date/);
    await agent.finish();
  }, ["copilot"]);
}

testEach("only a command that has ended well meets `requires`", async (t, client) => {
  const agent = await startAgent(t, setUpFor(client, ALL), { files: {} });
  const inBackground = { name: "bash", input: { ...client.shell("sleep 600 && test 1").input, mode: "async" } };
  const made = [];
  for (const attempt of [client.shell("test 1 = 2"), inBackground, client.shell("test 1 = 1")]) {
    await agent.call(attempt);
    await agent.call(client.shell("mkdir made"));
    made.push(agent.has("made"));
  }
  assert.deepEqual(made, [false, false, true]);
}, ["copilot"]);

testEach("a subagent is introduced to us once", async (t, client) => {
  const agent = await startAgent(t, setUpFor(client, ALL), { files: {} });
  await client.delegate(agent, async () => assert.equal(agent.request.whole.split("adds its own project rules").length, 2));
}, ["copilot"]);

testEach("where all seven are set up, a teammate without briefgate can work", async (t, client) => {
  const agent = await startAgent(t, setUpFor(client, ALL), { files: {}, isUninstalled: true });
  agent.user.agrees = true;
  await agent.call(client.shell("touch denied"));
  assert.ok(agent.has("denied"));
});

testEach("doctor sees that the hooks are trusted and have run", async (t, client) => {
  const agent = await startAgent(t, setUpFor(client, ALL), { files: {} });
  const { clients } = JSON.parse(briefgate(agent.root, "doctor", "--json"));
  assert.deepEqual(clients.filter((it) => it.has_run).map((it) => [it.name, it.obstacles]), [[client.name, []]]);
}, ["codex", "copilot"]);
