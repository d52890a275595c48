// Rules about order and outcome, by what each client really says of how a call ended. The disk shows what ran.

import assert from "node:assert/strict";
import { chmodSync, rmSync, writeFileSync } from "node:fs";

import { startAgent, testEach } from "./agent.mjs";

const CLIENTS = ["codex", "claude", "gemini", "opencode"];
const [BEFORE_COMMIT, BEFORE_FINISH, RUNBOOK] = ["Test before you commit", "Test before you finish", "Try a deadlock once more"];
const TESTS_OWED = 'requires: {commands: [run-tests]}\nsince: {writes: ["src/**"]}';
const PROGRAMS = {
  commit: "touch committed",
  "run-tests": `case $1 in
    fail) echo "error: deadlock detected" >&2; exit 1 ;;
    slow) until [ -e go ]; do sleep 0.1; done ;;
  esac`,
};

/** An agent whose commits are denied while `owed` is, and what its model can do. */
async function start(t, client, owed, more, options) {
  const files = {
    "briefgate.toml": "",
    ".briefgate/rules/commit.md": `---\ncommands: [commit]\n${owed}\naction: deny\n---\n${BEFORE_COMMIT}`,
    ...Object.fromEntries(Object.entries(PROGRAMS).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])),
    ...more,
  };
  const agent = await startAgent(t, client, { files, hasHook: true, hasNoGateway: true, ...options });
  for (const name of Object.keys(PROGRAMS)) chmodSync(agent.path(name), 0o755);
  const commit = () => {
    rmSync(agent.path("committed"), { force: true });
    return agent.call(client.shell("./commit"));
  };
  return {
    agent,
    runTests: (how) => agent.call(client.shell(`./run-tests ${how}`)),
    async edit(name) {
      const sent = await agent.call(client.write(agent.path(`src/${name}`), "new"));
      assert.ok(agent.has(`src/${name}`), sent);
    },
    async assertCommits() {
      const sent = await commit();
      assert.ok(agent.has("committed"), sent);
    },
    /** Where an outcome is unknown the stop is only a hold, which does not say "denies". */
    async assertRefused(why) {
      const sent = await commit();
      assert.ok(!agent.has("committed"), `it ran, and was to be refused with ${why}`);
      assert.ok(sent.includes(BEFORE_COMMIT) && sent.includes("denies it until"), sent);
      assert.match(sent, why);
    },
  };
}

testEach("a commit waits for tests that pass after the last edit, and so does the end of a turn, once", async (t, client) => {
  const rules = {
    ".briefgate/rules/finish.md": `---\nat: finish\n${TESTS_OWED}\naction: hold\n---\n${BEFORE_FINISH}`,
    ".briefgate/rules/deadlock.md": `---\noutput: "error: deadlock"\n---\n${RUNBOOK}`,
  };
  const { agent, edit, runTests, assertCommits, assertRefused } = await start(t, client, TESTS_OWED, rules, { isAttended: true });

  await edit("first");
  await assertRefused(/src\/first/);
  const failure = await runTests("fail");
  assert.ok(failure.includes("deadlock detected") && failure.includes(RUNBOOK), failure);
  await assertRefused(/it failed/);
  await runTests("pass");
  await assertCommits();
  await edit("second");
  await assertRefused(/src\/second/);

  // If it were sent back a second time, its turn would not end.
  if (client.name !== "opencode") {
    const sentBack = await agent.say("Done.");
    assert.ok(sentBack.includes(BEFORE_FINISH) && sentBack.includes("`run-tests`"), sentBack);
  }
  await agent.finish();

  await agent.controls.clear();
  await agent.prompt();
  assert.ok(!agent.request.whole.includes(BEFORE_COMMIT), "the conversation is a new one");
  await assertRefused(/src\/second/);

  const bringsRunbook = async () => (await runTests("fail")).includes(RUNBOOK);
  assert.deepEqual([await bringsRunbook(), await bringsRunbook()], [true, false]);
  writeFileSync(agent.path("briefgate.toml"), '[gate]\nidle = "1ms"');
  // The new limit holds from the conversation's next use.
  await runTests("fail");
  assert.ok(await bringsRunbook(), "the conversation has idled out");
  await assertRefused(/src\/second/);

  await client.delegate(agent, async () => {
    await assertRefused(/src\/second/);
    await runTests("pass");
  });
  await assertCommits();
}, CLIENTS);

testEach("only what has ended well counts, whether a command, a read, a server's call or a subagent's", async (t, client) => {
  const owed = `requires:
  - {commands: [run-tests]}
  - {tools: [files/get_file_info]}
  - {reads: [GUIDE.md], tools: [native/*]}
  - {commands: [grep]}`;
  const { agent, runTests, assertCommits, assertRefused } = await start(t, client, owed, {}, { hasOwnServer: true });
  agent.user.agrees = true;

  const read = client.read?.(agent.path("GUIDE.md")) ?? client.shell("cat GUIDE.md");
  const inspect = (client.toolFromScript ?? client.tool)("get_file_info", { path: agent.path("GUIDE.md") }, "files");
  await agent.call(read);
  assert.match(await agent.call(inspect), /ENOENT/);
  // Claude Code does not call this a failure.
  await agent.call(client.shell("grep absent commit"));
  await assertRefused(/get_file_info` \(the last attempt did not count.*GUIDE\.md` \(the last attempt did not count.*`grep` \([^)]*it failed/);
  await agent.call(client.shell("grep touch commit"));
  writeFileSync(agent.path("GUIDE.md"), "A guide.");
  await agent.call(read);
  await client.delegate(agent, () => agent.call(inspect));

  await runTests("pass &");
  await assertRefused(/succeeded: `run-tests` \([^)]*background[^)]*\)\./);
  if (client.withTimeout) {
    await agent.call(client.withTimeout("./run-tests slow", 500));
    await assertRefused(/it failed|left running in the background/);
  }
  const started = client.inBackground && (await agent.call(client.inBackground("./run-tests slow")));
  if (started) await assertRefused(client.waitFor ? /not been seen to end/ : /left running in the background/);

  // Codex leaves any long command running, and its model then waits for it.
  if (client.waitFor) {
    writeFileSync(agent.path("go"), "");
    await agent.call(client.waitFor(Number(/"session_id":(\d+)/.exec(started)[1])));
  } else {
    await runTests("pass");
  }
  await assertCommits();
}, CLIENTS);

testEach("a command's status is found outside code mode too", async (t, client) => {
  const direct = { ...client, shell: (cmd) => ({ name: "exec_command", input: { cmd } }) };
  const { runTests, assertCommits, assertRefused } = await start(t, direct, "requires: {commands: [run-tests]}", {}, { model: "scripted" });
  await runTests("fail");
  await assertRefused(/it failed/);
  await runTests("pass");
  await assertCommits();
}, ["codex"]);
