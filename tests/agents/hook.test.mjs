// Each client's own shell and edit tools, under the hook. The disk shows what ran.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

// With no full stop, which Codex trims from a refusal.
const RULE = "Take a snapshot before you add a migration";

function start(t, client, settings, options) {
  const files = {
    "briefgate.toml": SERVERS.files,
    ".briefgate/rules/migrations.md": `---\npaths: ["migrations/**"]\n${settings}\n---\n${RULE}`,
    "migrations/0.sql": "",
  };
  return startAgent(t, client, { files, hasHook: true, ...options });
}

/** Ways to make a file in `migrations`, by the name that a rule has for the tool. */
const TOOLS = {
  "native/shell": (client, _agent, name) => client.shell(`touch migrations/${name}`),
  "native/edit": (client, agent, name) => client.write(agent.path(`migrations/${name}`), "select 1;"),
};

for (const [tool, making] of Object.entries(TOOLS)) {
  testEach(`${tool} is briefed once, and runs`, async (t, client) => {
    const agent = await start(t, client, `tools: [${tool}]`);
    assert.doesNotMatch(await agent.call(client.shell("touch notes.txt")), /Take a snapshot/);

    const first = await agent.call(making(client, agent, "1.sql"));
    assert.ok(first.includes(RULE), first);
    assert.doesNotMatch(await agent.call(making(client, agent, "2.sql")), /\[briefgate\]|Take a snapshot/);
    assert.ok(agent.has("migrations/1.sql") && agent.has("migrations/2.sql"));
  });

  testEach(`${tool} is held for the whole of one turn, and released on the next`, async (t, client) => {
    const agent = await start(t, client, `tools: [${tool}]\naction: hold`);
    const call = making(client, agent, "1.sql");

    const held = await agent.call(call, call);
    assert.ok(held.includes(RULE), held);
    assert.ok(!agent.has("migrations/1.sql"));

    const released = await agent.call(call);
    assert.ok(agent.has("migrations/1.sql"), released);
    assert.ok(!released.includes(RULE), released);
  });

  testEach(`${tool} is denied on every turn`, async (t, client) => {
    const agent = await start(t, client, `tools: [${tool}]\naction: deny`);
    for (const attempt of ["first", "second"]) {
      const sent = await agent.call(making(client, agent, "1.sql"));
      assert.ok(sent.includes(RULE), `${attempt}: ${sent}`);
      assert.ok(!agent.has("migrations/1.sql"), attempt);
    }
  });
}

testEach("a hold outlasts a slow call of the same turn", async (t, client) => {
  const agent = await start(t, client, "action: hold");
  const call = TOOLS["native/shell"](client, agent, "1.sql");
  await agent.call(call, client.shell("touch slow; sleep 3"), { ...call, input: { ...call.input, ...client.inOrder } });
  assert.ok(agent.has("slow") && !agent.has("migrations/1.sql"));
}, ["claude", "gemini", "copilot"]);

testEach("a subagent is held for itself, and released on its own next turn", async (t, client) => {
  const agent = await start(t, client, "action: hold");
  const touch = (name) => agent.call(client.shell(`touch migrations/${name}`)).then(() => agent.has(`migrations/${name}`));
  assert.deepEqual([await touch("1.sql"), await touch("1.sql")], [false, true]);
  await client.delegate(agent, async () => assert.deepEqual([await touch("2.sql"), await touch("2.sql")], [false, true]));
});

testEach("a command's paths are read from the folder that it runs in", async (t, client) => {
  const agent = await start(t, client, "action: deny");
  const sent = await agent.call(client.shellIn(agent.path("migrations"), "touch 1.sql"));
  assert.ok(sent.includes(RULE), sent);
  assert.ok(!agent.has("migrations/1.sql"));
}, ["codex", "gemini", "opencode"]);

testEach("a rule that came with a failed call is not lost", async (t, client) => {
  const agent = await start(t, client, "tools: [native/read]");
  await agent.call(client.read(agent.path("migrations/missing.sql")));
  await agent.call(client.read(agent.path("migrations/0.sql")));
  assert.equal(agent.request.whole.split(RULE).length - 1, 1);
}, ["claude", "gemini", "opencode", "copilot"]);

testEach("a script that swallows a hold and tries again stays held, and the model gets the rule", async (t, client) => {
  const agent = await start(t, client, "action: hold");
  const retrying = `
    for (const pause of [2500, 0]) {
      await tools.exec_command({ cmd: "touch migrations/1.sql" }).catch(() => text("refused"));
      await new Promise((resolve) => setTimeout(resolve, pause));
    }`;
  const sent = await agent.call({ name: "exec", input: retrying });
  assert.match(sent, /refused\s+refused/);
  assert.ok(sent.includes(RULE), sent);
  assert.ok(!agent.has("migrations/1.sql"));
}, ["codex"]);

testEach("a command is held and released outside code mode too", async (t, client) => {
  const agent = await start(t, client, "action: hold", { model: "scripted" });
  const call = { name: "exec_command", input: { cmd: "touch migrations/1.sql" } };
  assert.ok((await agent.call(call, call)).includes(RULE));
  assert.ok(!agent.has("migrations/1.sql"));
  await agent.call(call);
  assert.ok(agent.has("migrations/1.sql"));
}, ["codex"]);

testEach("an ask goes to the client's own prompt, though the tool is allowed", async (t, client) => {
  const agent = await start(t, client, "action: ask");
  await agent.call(client.shell("touch migrations/1.sql"));
  agent.user.agrees = true;
  await agent.call(client.shell("touch migrations/2.sql"));
  assert.deepEqual([agent.has("migrations/1.sql"), agent.has("migrations/2.sql")], [false, true]);
  assert.deepEqual(agent.user.questions.map((question) => question.includes(RULE)), [true, true]);
}, ["claude", "copilot"]);

testEach("an ask is a deny, where a hook cannot ask", async (t, client) => {
  const agent = await start(t, client, "action: ask");
  const sent = await agent.call(client.shell("touch migrations/1.sql"));
  assert.ok(sent.includes(RULE), sent);
  assert.ok(!agent.has("migrations/1.sql"));
}, ["codex", "gemini", "opencode"]);

for (const [action, calls] of [["brief", 1], ["hold", 2]]) {
  testEach(`the client still asks the user about a call that a ${action} rule lets through`, async (t, client) => {
    const agent = await start(t, client, `action: ${action}`, { isCautious: true });
    for (let call = 0; call < calls; call++) await agent.call(client.shell("touch migrations/1.sql"));
    assert.ok(!agent.has("migrations/1.sql"));
    if (client.name === "gemini") return assert.match(agent.request.new, /denied by policy/);
    assert.deepEqual(agent.user.questions.map((question) => question.includes("touch migrations/1.sql")), [true]);

    agent.user.agrees = true;
    await agent.call(client.shell("touch migrations/1.sql"));
    assert.ok(agent.has("migrations/1.sql"));
    assert.ok(agent.request.whole.includes(RULE), "the user's refusal does not lose the rule");
  });
}
