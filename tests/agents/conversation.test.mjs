// The hook and the gateway together: what one conversation has seen, and when it starts again.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

const RULE = "Take a snapshot before you add a migration.";
const FILES = {
  "briefgate.toml": SERVERS.files,
  ".briefgate/rules/migrations.md": `---\npaths: ["migrations/**"]\n---\n${RULE}`,
  "migrations/0.sql": "select 42;",
};

/** An agent, and two ways for its model to read the migration. Each says whether the rule came with it. */
async function start(t, client, options) {
  const agent = await startAgent(t, client, { files: FILES, hasHook: true, ...options });
  const isBriefedOn = async (call) => {
    const sent = await agent.call(call);
    assert.match(sent, /select 42;/);
    return sent.includes(RULE);
  };
  const tool = options?.isScripted ? client.toolFromScript : client.tool;
  return {
    agent,
    byHook: () => isBriefedOn(client.shell("cat migrations/0.sql")),
    byGateway: () => isBriefedOn(tool("files__read_text_file", { path: agent.path("migrations/0.sql") })),
  };
}

testEach("a rule that the hook delivered is not delivered again by the gateway", async (t, client) => {
  const { byHook, byGateway } = await start(t, client);
  assert.deepEqual([await byHook(), await byGateway()], [true, false]);
});

testEach("a rule that the gateway delivered is not delivered again by the hook", async (t, client) => {
  const { byHook, byGateway } = await start(t, client);
  assert.deepEqual([await byGateway(), await byHook()], [true, false]);
});

testEach("calls to both in one turn bring the rule once", async (t, client) => {
  const { agent } = await start(t, client);
  const calls = [client.shell("cat migrations/0.sql"), client.tool("files__read_text_file", { path: agent.path("migrations/0.sql") })];
  const sent = await agent.call(...calls, ...calls);
  assert.equal(sent.split(RULE).length - 1, 1, sent);
  assert.equal(new Set(agent.request.body.match(/\[briefgate\] \w+/g)).size, 1, "the two have one mark");
});

testEach("a rule that a script's call left undelivered comes through the hook", async (t, client) => {
  const { byHook, byGateway } = await start(t, client, { isScripted: true });
  assert.deepEqual([await byGateway(), await byHook()], [false, true]);
}, ["codex"]);

testEach("compaction gates the conversation again", async (t, client) => {
  const { agent, byHook, byGateway } = await start(t, client);
  assert.ok(await byHook());
  await client.compact(agent);
  assert.ok(!agent.request.whole.includes(RULE), "the model has lost the rule");
  assert.deepEqual([await byGateway(), await byHook()], [true, false]);
});

testEach("clearing gates the conversation again", async (t, client) => {
  const { agent, byHook, byGateway } = await start(t, client);
  assert.ok(await byGateway());
  await agent.finish();
  await agent.controls.clear();
  await agent.prompt();
  assert.ok(!agent.request.whole.includes(RULE), "the model has lost the rule");
  assert.deepEqual([await byGateway(), await byHook()], [true, false]);
}, ["codex", "claude"]);

testEach("a subagent is briefed for itself", async (t, client) => {
  const { agent, byHook, byGateway } = await start(t, client);
  assert.ok(await byHook());
  await client.delegate(agent, async () => {
    assert.ok(!agent.request.whole.includes(RULE), "the subagent starts without the rule");
    assert.deepEqual([await byGateway(), await byHook()], [true, false]);
  });
  assert.ok(!(await byHook()));
});

testEach("what a subagent was told does not count for its parent", async (t, client) => {
  const { agent, byHook } = await start(t, client);
  await client.delegate(agent, async () => assert.ok(await byHook()));
  assert.ok(await byHook());
});
