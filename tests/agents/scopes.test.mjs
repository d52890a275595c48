// Scopes that say what a call does, with each client's own tools. The disk shows what ran.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

const RULE = "Leave that to the release script";

function start(t, client, scope, options) {
  const files = {
    "briefgate.toml": SERVERS.files,
    ".briefgate/rules/no.md": `---\n${scope}\naction: deny\n---\n${RULE}`,
    "dist/old.txt": "OLD-TEXT",
  };
  return startAgent(t, client, { files, hasHook: true, ...options });
}

testEach("a `commands` rule stops the command, and not its words as data", async (t, client) => {
  const agent = await start(t, client, 'commands: ["mkdir -p|--parents"]');
  const sent = await agent.call(client.shell("touch first; env A=1 mkdir -vp made"));
  assert.ok(sent.includes(RULE) && sent.includes("mkdir -vp made"), sent);
  await agent.call(client.shell("echo 'mkdir -p made' > note"));
  assert.deepEqual(["first", "made", "note"].map(agent.has, agent), [false, false, true]);
});

testEach("a `writes` rule stops the edit tool and the shell, and lets the file be read", async (t, client) => {
  const agent = await start(t, client, 'writes: ["dist/**"]');
  for (const call of [client.write(agent.path("dist/a"), "text"), client.shell("cd dist && echo text > a")]) {
    assert.ok((await agent.call(call)).includes(RULE));
    assert.ok(!agent.has("dist/a"));
  }
  assert.match(await agent.call(client.shell("cat dist/old.txt")), /OLD-TEXT/);
});

testEach("an `adds` rule stops the lines that it names, however they are written", async (t, client) => {
  const agent = await start(t, client, "adds: 'debugger;'");
  for (const call of [client.write(agent.path("a.js"), "debugger;"), client.shell("echo 'debugger;' >> a.js")]) {
    assert.ok((await agent.call(call)).includes(RULE));
    assert.ok(!agent.has("a.js"));
  }
  await agent.call(client.write(agent.path("a.js"), "run();"));
  assert.ok(agent.has("a.js"));
});

testEach("a path rule holds inside a worktree that the client has made", async (t, client) => {
  const agent = await start(t, client, 'paths: ["dist/**"]', { isCommitted: true });
  await agent.call(client.search("EnterWorktree"));
  agent.user.agrees = true;
  await agent.call({ name: "EnterWorktree", input: { name: "fix" } });
  await agent.call(client.shell("touch here"));
  assert.ok(agent.has(".claude/worktrees/fix/here"));
  for (const call of [client.shell("cat dist/old.txt"), client.read(agent.path(".claude/worktrees/fix/dist/old.txt"))]) {
    const sent = await agent.call(call);
    assert.ok(sent.includes(RULE) && !sent.includes("OLD-TEXT"), sent);
  }
}, ["claude"]);
