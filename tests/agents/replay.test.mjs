// A conversation is played through a real client, and then its transcript is replayed. The journal
// says what the rules did, and the replay must say the same.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";

import { startAgent, testEach } from "./agent.mjs";

/** @typedef {Record<string, Record<string, number>>} Counts For each rule, how often it did what. */

const RULES = {
  welcome: "always: true",
  echoes: 'commands: ["echo"]',
  migrations: 'writes: ["migrations/**"]\naction: hold',
  forbidden: 'commands: ["touch forbidden"]\naction: deny',
  reading: "tools: [files/read_text_file]",
  missing: 'tools: [native/shell]\noutput: "No such file"',
  checked: 'commands: ["touch released"]\nrequires: { commands: ["ls"] }\nsince: { writes: ["migrations/**"] }\naction: deny',
  unused: 'commands: ["terraform"]\naction: deny',
};
const FILES = {
  "migrations/0.sql": "select 42;",
  ...Object.fromEntries(Object.entries(RULES).map(([name, keys]) => [`.briefgate/rules/${name}.md`, `---\n${keys}\n---\nThe text of ${name}.`])),
};
/** What the journal and the replay call the same thing. */
const EFFECTS = { briefing: "briefed", hold: "held", ask: "asked", deny: "denied" };

/**
 * Runs briefgate in the agent's project, with the agent's home and state.
 * @param {{root: string}} agent
 * @param {...string} args
 */
function briefgate({ root }, ...args) {
  const env = { HOME: join(root, "../home"), BRIEFGATE_HOME: join(root, "../state") };
  return execFileSync(join(root, "../bin/briefgate"), args, { cwd: root, env, encoding: "utf8" });
}

/**
 * @param {{root: string}} agent
 * @returns {Counts}
 */
function live(agent) {
  /** @type {Counts} */
  const counts = {};
  for (const line of briefgate(agent, "log", "--json", "-n", "1000").trim().split("\n")) {
    /** @type {{kind: keyof typeof EFFECTS, rules: {name: string, in_full: boolean}[]}} */
    const { kind, rules } = JSON.parse(line);
    for (const { name } of rules.filter((rule) => rule.in_full)) {
      counts[name] ??= {};
      counts[name][EFFECTS[kind]] = (counts[name][EFFECTS[kind]] ?? 0) + 1;
    }
  }
  return counts;
}

/**
 * @param {{root: string}} agent
 * @returns {{conversations: number, skipped: number, counts: Counts}}
 */
function replayed(agent) {
  const { conversations, skipped, rules } = JSON.parse(briefgate(agent, "replay", "--json"));
  /** @type {Counts} */
  const counts = {};
  for (const rule of rules) {
    for (const effect of Object.values(EFFECTS).filter((effect) => rule[effect])) (counts[rule.name] ??= {})[effect] = rule[effect];
  }
  return { conversations, skipped, counts };
}

/**
 * Gives the counts, once the replay and the journal agree on them. Both are written a little late.
 * @param {{root: string}} agent
 */
async function agreed(agent) {
  const expected = () => ({ conversations: 1, skipped: 0, counts: live(agent) });
  for (let tries = 0; tries < 25 && !isDeepStrictEqual(replayed(agent), expected()); tries++) await setTimeout(200);
  assert.deepEqual(replayed(agent), expected());
  return live(agent);
}

/**
 * @param {import("node:test").TestContext} t
 * @param {any} client
 * @param {{model?: string}} [options]
 */
const start = (t, client, options) => startAgent(t, client, { files: FILES, isAdopted: true, ...options });

/**
 * A hold and its release, a deny, and a rule about order that is met only after a failure.
 * @param {any} agent
 * @param {(line: string) => unknown} shell
 */
async function work(agent, shell) {
  for (const line of ["echo one", "touch forbidden", "touch migrations/1.sql", "touch migrations/1.sql", "ls nothing", "touch released", "ls", "touch released"]) {
    await agent.call(shell(line));
  }
  assert.deepEqual(["forbidden", "migrations/1.sql", "released"].map(agent.has), [false, true, true]);
}

const AFTER_WORK = {
  welcome: { briefed: 1 },
  echoes: { briefed: 1 },
  migrations: { held: 1 },
  forbidden: { denied: 1 },
  missing: { briefed: 1 },
  checked: { denied: 1 },
};

testEach("a replay gives the rules and stops that the conversation had", async (t, client) => {
  const agent = await start(t, client);
  agent.user.agrees = true;
  await work(agent, client.shell);
  await agent.call(client.tool("files__read_text_file", { path: agent.path("migrations/0.sql") }));
  await agent.call(client.write(agent.path("migrations/2.sql"), "select 1;"));
  await agent.call(client.shell("touch released"));
  assert.deepEqual(await agreed(agent), { ...AFTER_WORK, reading: { briefed: 1 }, checked: { denied: 2 } });
});

testEach("a replay briefs a subagent for itself, and counts its work for its parent", async (t, client) => {
  const agent = await start(t, client);
  await agent.call(client.shell("echo one"));
  await client.delegate(agent, async () => {
    for (const line of ["echo two", "touch migrations/1.sql", "touch migrations/1.sql"]) await agent.call(client.shell(line));
  });
  await agent.call(client.shell("touch released"));
  const { echoes, checked } = await agreed(agent);
  assert.deepEqual([echoes, checked], [{ briefed: 2 }, { denied: 1 }]);
});

testEach("a replay briefs again after compaction", async (t, client) => {
  const agent = await start(t, client);
  await agent.call(client.shell("echo one"));
  await client.compact(agent);
  await agent.call(client.shell("echo two"));
  assert.deepEqual((await agreed(agent)).echoes, { briefed: 2 });
});

testEach("a replay reads calls that are made outside code mode", async (t, client) => {
  const agent = await start(t, client, { model: "scripted" });
  await work(agent, (cmd) => ({ name: "exec_command", input: { cmd } }));
  assert.deepEqual(await agreed(agent), AFTER_WORK);
}, ["codex"]);

testEach("a replay does not count again what a forked subagent inherits", async (t, client) => {
  const agent = await start(t, client);
  await agent.call(client.shell("touch forbidden"));
  await agent.call({ namespace: "collaboration", name: "spawn_agent", input: { task_name: "help", message: "Help." } });
  // The parent and the subagent ask the model in either order, and each makes one call.
  const one = agent.request;
  await agent.listen();
  const other = agent.request;
  for (agent.request of [one, other]) await agent.call(client.shell("touch forbidden"));
  assert.deepEqual((await agreed(agent)).forbidden, { denied: 3 });
}, ["codex"]);
