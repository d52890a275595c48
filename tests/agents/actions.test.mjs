// Hold, ask and deny at the gateway, in front of the real filesystem server. The disk shows what ran.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

const RULE = "Take a snapshot before you add a migration.";

function start(t, client, action, options) {
  const files = {
    "briefgate.toml": SERVERS.files,
    ".briefgate/rules/migrations.md": `---\ntools: [files/write_file, native/shell]\npaths: ["migrations/**"]\naction: ${action}\n---\n${RULE}`,
    "migrations/0.sql": "",
  };
  return startAgent(t, client, { files, ...options });
}

const writing = (agent, name, more) => ["files__write_file", { path: agent.path(`migrations/${name}`), content: "select 1;", ...more }];

function receiptIn(sent) {
  const receipt = /briefing\\?"?: ?\\?"([^"\\]+)/.exec(sent)?.[1];
  assert.ok(receipt, `no receipt in: ${sent}`);
  return receipt;
}

async function assertHeldThenReleased(agent, call) {
  const held = await agent.call(call(...writing(agent, "1.sql")));
  assert.ok(held.includes(RULE), held);
  assert.ok(!agent.has("migrations/1.sql"));

  await agent.call(call(...writing(agent, "1.sql")), call(...writing(agent, "1.sql", { briefing: "guessed" })));
  assert.ok(!agent.has("migrations/1.sql"), "only the receipt releases the hold");

  const released = await agent.call(call(...writing(agent, "1.sql", { briefing: receiptIn(held) })));
  assert.match(released, /Successfully wrote/);
  assert.ok(!released.includes(RULE), released);
  assert.ok(agent.has("migrations/1.sql"));
}

testEach("a held call runs only when it is repeated with its receipt", async (t, client) => {
  const agent = await start(t, client, "hold");
  await assertHeldThenReleased(agent, client.tool);

  // Two clients name no conversation without the hook, so there the model passes the receipt each time.
  await agent.call(client.tool(...writing(agent, "2.sql")));
  assert.equal(agent.has("migrations/2.sql"), !["claude", "copilot"].includes(client.name));
});

testEach("with the hook, its release opens no gateway hold, and one receipt serves the conversation", async (t, client) => {
  const agent = await start(t, client, "hold", { hasHook: true });
  await agent.call(client.shell("touch migrations/0.sql.bak"));
  await agent.call(client.shell("touch migrations/0.sql.bak"));
  assert.ok(agent.has("migrations/0.sql.bak"));

  await assertHeldThenReleased(agent, client.tool);
  await agent.call(client.tool(...writing(agent, "2.sql", client.inOrder)));
  assert.ok(agent.has("migrations/2.sql"));
});

testEach(
  "a script's call is held and released too",
  async (t, client) => assertHeldThenReleased(await start(t, client, "hold", { isScripted: true }), client.toolFromScript),
  ["codex"],
);

testEach("the model is offered the receipt's argument on just the tool that can be held", async (t, client) => {
  const agent = await start(t, client, "hold");
  const [held, free] = ["files__write_file", "files__read_text_file"].map((name) => client.tool(name).name);
  if (client.search) await agent.call(client.search([held, free]));
  const argumentsOf = (name) => agent.request.tools.find((tool) => tool.name === name).arguments;
  assert.ok(argumentsOf(held).includes("briefing"));
  assert.ok(!argumentsOf(free).includes("briefing"));
});

testEach("a denied call never runs, and the model reads why", async (t, client) => {
  const agent = await start(t, client, "deny");
  for (const attempt of ["first", "second"]) {
    const sent = await agent.call(client.tool(...writing(agent, "1.sql")));
    assert.ok(sent.includes(RULE), `${attempt}: ${sent}`);
    assert.ok(!agent.has("migrations/1.sql"), attempt);
  }
});

testEach(
  "an ask shows the user the rule and the call, each time, and follows the answer",
  async (t, client) => {
    const agent = await start(t, client, "ask");
    agent.user.agrees = true;
    assert.match(await agent.call(client.tool(...writing(agent, "1.sql"))), /Successfully wrote/);
    assert.ok(agent.has("migrations/1.sql"));

    agent.user.agrees = false;
    const refused = await agent.call(client.tool(...writing(agent, "2.sql")));
    assert.ok(refused.includes(RULE), refused);
    assert.ok(!agent.has("migrations/2.sql"));

    const asked = agent.user.questions.map((question) => [question.includes(RULE), /\d\.sql/.exec(question)?.[0]]);
    assert.deepEqual(asked, [[true, "1.sql"], [true, "2.sql"]]);
  },
  ["codex", "claude"],
);

testEach(
  "an ask is a deny, for want of elicitation",
  async (t, client) => {
    const agent = await start(t, client, "ask");
    const sent = await agent.call(client.tool(...writing(agent, "1.sql")));
    assert.ok(sent.includes(RULE), sent);
    assert.ok(!agent.has("migrations/1.sql"));
  },
  ["gemini", "opencode", "copilot"],
);
