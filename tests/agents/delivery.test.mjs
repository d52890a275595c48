// Where the introduction and the rules stand in the requests that the model gets.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

const INTRODUCTION = "team adds its own project rules";
/** Where each client puts a server's instructions, and what its hook adds at the start of a context. */
const TRUSTED = {
  claude: /^messages\.system\./,
  codex: /^input\.developer\./,
  gemini: /^contents\.user\.parts\.text$/,
  opencode: /^messages\.system\./,
};
/** The instruction file that each one loads. */
const OWN = { claude: "CLAUDE", codex: "AGENTS", gemini: "GEMINI", opencode: "AGENTS" };
const NAMES = ["AGENTS", "CLAUDE", "GEMINI"];
const FOLDERS = ["read", "shown", "written"];

/** Each rule's text is `RULE=` and its name. */
const FILES = {
  "briefgate.toml": `[rules]\npaths = ${JSON.stringify([".briefgate/rules", ".claude/rules", ...NAMES.map((name) => `**/${name}.md`)])}`,
  ".briefgate/rules/always.md": "---\nalways: true\n---\nRULE=always",
  ".briefgate/rules/touch.md": "---\ncommands: [touch]\n---\nRULE=touch",
  ".claude/rules/unscoped.md": "RULE=unscoped",
  ".claude/rules/scoped.md": '---\npaths: ["**/*.ts"]\n---\nRULE=scoped',
  ...Object.fromEntries(FOLDERS.map((folder) => [`${folder}/a.ts`, "run();"])),
  ...Object.fromEntries(
    NAMES.flatMap((name) => [
      [`${name}.md`, `RULE=${name}\n\n@docs/${name}-import.md\n`],
      [`docs/${name}-import.md`, `RULE=${name}-import`],
      ...FOLDERS.map((folder) => [`${folder}/${name}.md`, `RULE=${folder}/${name}`]),
    ]),
  ),
};
const AT_START = ["always", "unscoped", ...NAMES, ...NAMES.map((name) => `${name}-import`)];
const inFolder = (folder) => NAMES.map((name) => `${folder}/${name}`);

/** The rules in a request, as often as it has them. */
const rulesIn = ({ body }) => Array.from(body.matchAll(/RULE=([\w/-]+)/g), (found) => found[1]);
const isFromUs = ({ body }, name) => new RegExp(`## Rule: [^\\\\]*\\\\nRULE=${name}(?![\\w-])`).test(body);

/** The request has each of these rules once, and no other. */
function assertHas(request, names) {
  assert.deepEqual(rulesIn(request).toSorted(), names.toSorted());
}

/** Gives the mark, which nothing has before the introduction, and every text of ours has after it. */
function assertIntroduced(client, request) {
  const [before, ...after] = request.body.split(INTRODUCTION);
  assert.equal(after.length, 1, "it is introduced once");
  assert.match(request.placesOf(INTRODUCTION)[0], TRUSTED[client.name]);
  assert.ok(!before.includes("[briefgate]"), "a briefing stands before the introduction");
  const marks = new Set(request.body.match(/\[briefgate\] \w+/g));
  assert.equal(marks.size, 1);
  return [...marks][0];
}

testEach("each context is introduced to us first, and has each rule once, from its client or else from us", async (t, client) => {
  const agent = await startAgent(t, client, { files: FILES, hasHook: true, hasNoGateway: true, isAttended: true });
  const mark = assertIntroduced(client, agent.request);
  assertHas(agent.request, AT_START);
  assert.deepEqual(NAMES.filter((name) => !isFromUs(agent.request, name)), [OWN[client.name]]);

  const touch = client.shell("touch notes");
  await agent.call(touch);
  assert.ok(agent.request.new.includes(mark), agent.request.new);
  await agent.call(client.read?.(agent.path("read/a.ts")) ?? client.shell("cat read/a.ts"));
  assertHas(agent.request, [...AT_START, "touch", "scoped", ...inFolder("read")]);
  await agent.call(client.shell("cat shown/a.ts"));
  await agent.call(client.write(agent.path("written/b.ts"), "run();"));
  const all = [...AT_START, "touch", "scoped", ...FOLDERS.flatMap(inFolder)];
  assertHas(agent.request, all);

  await agent.finish();
  await agent.prompt();
  assert.equal(assertIntroduced(client, agent.request), mark);
  assertHas(agent.request, all);
  assert.equal(agent.request.whole.match(/^Go\.$/gm).length, 2, "the model has both of the user's prompts");

  await client.delegate(agent, async () => {
    assert.equal(assertIntroduced(client, agent.request), mark);
    await agent.call(touch);
    assert.equal(assertIntroduced(client, agent.request), mark);
    assertHas(agent.request, [...AT_START, "touch"]);
  });

  await client.compact(agent);
  assert.ok(!rulesIn(agent.request).includes("touch"), "the model has lost the rule");
  // Between compaction and the next prompt, Gemini CLI has no event that could introduce us.
  if (client.name === "gemini") {
    await agent.finish();
    await agent.prompt();
  }
  assert.equal(assertIntroduced(client, agent.request), mark);
  await agent.call(touch);
  // Claude Code loads again the instructions for the files that it last read.
  const isReloaded = (name) => client.name === "claude" && /scoped|\/CLAUDE/.test(name) && !AT_START.includes(name);
  const reloaded = rulesIn(agent.request).filter(isReloaded);
  assertHas(agent.request, [...AT_START, "touch", ...new Set(reloaded)]);
}, Object.keys(TRUSTED));

testEach("with no hook, the gateway's instructions introduce us", async (t, client) => {
  const files = { "briefgate.toml": SERVERS.everything, ".briefgate/rules/always.md": FILES[".briefgate/rules/always.md"] };
  const agent = await startAgent(t, client, { files });
  const mark = assertIntroduced(client, agent.request);
  const sent = await agent.call(client.tool("everything__echo", { message: "Hello." }));
  assert.ok(sent.includes(mark) && sent.includes("RULE=always"), sent);
}, Object.keys(TRUSTED));
