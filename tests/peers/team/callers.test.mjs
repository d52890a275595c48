// Signed-in callers are apart, and see only what their groups may.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

import { briefgate, project } from "../support.mjs";
import { ALWAYS, CANARY, Caller, HOLD, RULES, as, gateway, receiptIn, send, tokenOf, tokens, until, upstream } from "./support.mjs";

const AUTH = `[http.auth]\nadmins = ["ops"]\n${tokens({ ann: ["dba", "ops"], bob: [] })}`;

async function setUp(t, more = "", options = {}) {
  const server = await upstream(t);
  const at = await gateway(t, server.entry() + more + AUTH, options);
  return { server, at, ann: as("ann", at, "one"), bob: as("bob", at, "one") };
}

test("a mistake in sign-in or state is a config error that names it", (t) => {
  for (const [config, flags, expected] of [
    ["", ["--http", "0.0.0.0:0"], /`auth`/],
    ['[http]\nlisten = "0.0.0.0:0"', [], /:4[^]*`auth`/],
    ['[http]\nauth = "off"', [], /no way to sign in/],
    ["[http.auth]", [], /no way to sign in/],
    ['[http.auth]\nissuer = "https://id.example"', [], /needs a `resource`/],
    ['[http.auth]\nissuer = "http://id.example"', [], /`issuer` is not an https URL/],
    [`[http.auth.tokens]\nci = { sha256 = "${CANARY}" }`, [], /sha256sum/],
    [`[state]\nurl = "mysql://:${CANARY}@127.0.0.1"`, ["--http", "0"], /no redis or rediss URL/],
    ['[state]\nurl = "${UNSET_URL}"', ["--http", "0"], /`UNSET_URL` is not set/],
  ]) {
    const cwd = project(t, { "briefgate.toml": `[servers.a]\ncommand = "true"\n${config}\n` });
    const [command, ...args] = briefgate("serve", ...flags);
    const env = { PATH: process.env.PATH, BRIEFGATE_HOME: cwd };
    const { status, stderr } = spawnSync(command, args, { cwd, env, encoding: "utf8", timeout: 30_000 });
    assert.match(stderr, expected);
    assert.ok(!stderr.includes(CANARY), stderr);
    assert.equal(status, 2);
  }
});

test("with `auth = none`, anyone is served under any name, as a member of no group", async (t) => {
  const server = await upstream(t);
  const at = await gateway(t, `${server.entry()}tool_groups = { purge = ["dba"] }\n[http]\nauth = "none"`);
  const guest = await new Caller(at).initialize();
  assert.ok(!(await guest.tools()).includes("db__purge"));
  const body = { jsonrpc: "2.0", id: 1, method: "ping" };
  assert.equal((await guest.send({ body, headers: { host: "gate.example" } })).status, 200);
  assert.equal((await guest.send({ body, headers: { host: "gate.example", origin: "http://gate.example" } })).status, 403);
});

test("only a known token gets in, and it is not passed on", async (t) => {
  const { server, at, ann } = await setUp(t);
  for (const token of [undefined, tokenOf("eve"), /[0-9a-f]{64}/.exec(AUTH)[0]]) {
    const { status, headers } = await new Caller(at, { token }).request("tools/call", { name: "db__read" });
    assert.equal(status, 401);
    assert.equal(headers["www-authenticate"].includes("invalid_token"), token !== undefined);
  }
  assert.equal(server.calls.length, 0);
  assert.match(await ann.call("db__read"), /ran$/);
  assert.ok(!JSON.stringify(server.calls).includes(CANARY));
});

test("a conversation, a receipt and a session belong to their caller", async (t) => {
  const { server, at, ann, bob } = await setUp(t);
  for (const caller of [ann, bob]) {
    assert.ok((await caller.call("db__read")).includes(ALWAYS));
    assert.equal(await caller.call("db__read"), "ran");
  }
  const briefing = receiptIn(await ann.call("db__drop"));
  assert.equal(await ann.call("db__drop", { briefing }), "ran");
  assert.ok((await bob.call("db__drop", { briefing })).includes(HOLD));
  assert.equal(server.ran("drop"), 1);

  const own = await as("ann", at).initialize();
  const borrowed = own.but({ token: bob.token });
  assert.equal((await borrowed.request("tools/list")).status, 404);
  for (const method of ["GET", "DELETE"]) assert.equal((await borrowed.send({ method })).status, 404);
  assert.equal((await own.request("tools/list")).status, 200);
});

test("a task on a shared server belongs to its caller", async (t) => {
  const { server, ann, bob } = await setUp(t);
  const { taskId } = (await ann.request("tools/call", { name: "db__task" })).message.result;
  assert.equal((await ann.request("tasks/get", { taskId })).message.result.taskId, taskId);
  assert.equal(server.calls.at(-1).taskId, "t1");
  for (const id of [taskId, "t1"]) {
    const _meta = { "io.modelcontextprotocol/related-task": { taskId: id } };
    assert.match((await bob.request("tasks/get", { taskId: id })).message.error.message, /no task/);
    assert.match((await bob.request("tools/call", { name: "db__read", _meta })).message.error.message, /no task/);
  }
  assert.equal((await bob.request("tasks/list")).message.error.code, -32601);
  assert.equal(server.calls.length, 2);
});

test("a hidden server or tool is neither listed nor called", async (t) => {
  const [vault, server] = [await upstream(t), await upstream(t)];
  const at = await gateway(t, `${vault.entry("vault")}groups = ["dba"]\n${server.entry()}tool_groups = { "pur*" = ["dba"] }\n${AUTH}`);
  for (const bob of [as("bob", at), await as("bob", at).initialize()]) {
    assert.deepEqual((await bob.tools()).filter((name) => name.includes("__")), ["db__read", "db__drop", "db__slow", "db__task"]);
    for (const name of ["db__purge", "db/purge", "db__PURGE", "db__purg", "vault__read", "vault/read"]) {
      assert.match(await bob.call(name), /^unknown tool `[^`]+`(; did you mean `db__(?!purge).*)?$/);
    }
    assert.match(await bob.call("db__read"), /ran$/);
  }
  assert.deepEqual([server.calls.length, vault.greetings], [2, 0]);
  for (const name of ["db__purge", "vault__read"]) assert.match(await as("ann", at).call(name), /ran$/);
});

test("a hidden rule is neither briefed, named nor read, and still stops calls", async (t) => {
  const hidden = (keys) => `---\ngroups: [dba]\ndescription: Zebra\n${keys}\n---\nThe zebra is in the cellar.`;
  const rules = {
    ...RULES,
    zebra: hidden("always: true"),
    "zebra-hold": hidden("tools: [purge]\naction: hold"),
    "zebra-deny": hidden("tools: [read]\nwhen: { table: pay }\naction: deny"),
    "skill/SKILL": "---\ndescription: A skill\n---\nIts text.",
    "skill/inner/SKILL": hidden(""),
  };
  const { server, ann, bob } = await setUp(t, "[rules]\nprompts = true\n", { rules });
  const call = (name, args) => ["tools/call", { name, arguments: args }];
  for (const request of [
    call("db__read"),
    call("db__purge"),
    call("db__read", { table: "pay" }),
    call("begin_session", { task: "find the zebra in the cellar" }),
    call("read_rules"),
    call("read_rules", { query: "zebra cellar" }),
    call("read_rules", { names: ["zebr"] }),
    call("read_rules", { names: ["skill"], file: "inner/SKILL.md" }),
    ["resources/list"],
    ["prompts/list"],
  ]) {
    assert.match((await ann.request(...request)).raw, /zebra/i);
    assert.doesNotMatch((await bob.request(...request)).raw, /zebra/i);
  }
  for (const request of [call("read_rules", { names: ["zebra"] }), ["resources/read", { uri: "briefgate://rules/zebra" }], ["prompts/get", { name: "rule__zebra" }]]) {
    assert.match((await ann.request(...request)).raw, /cellar/);
    assert.doesNotMatch((await bob.request(...request)).raw, /cellar/);
  }
  const briefing = receiptIn(await ann.call("db__purge"));
  assert.match(await bob.call("db__purge", { briefing }), /did not run/);
  assert.deepEqual([server.ran("purge"), server.ran("read")], [0, 2]);
});

test("one caller's limits are not another's", async (t) => {
  const { server, at, ann, bob } = await setUp(t, "[limits]\nrequests_per_minute = 5\nsessions_per_caller = 2\n");
  const kept = await as("bob", at).initialize();
  const sessions = [await as("ann", at).initialize(), await as("ann", at).initialize(), await as("ann", at).initialize()];
  assert.equal((await sessions[0].request("ping")).status, 404);
  assert.equal((await kept.request("ping")).status, 200);
  let answer;
  let allowed = -1;
  for (; answer?.status !== 429; allowed++) answer = await ann.request("tools/call", { name: "db__read" });
  assert.match(answer.raw, /limits.requests_per_minute/);
  assert.ok(answer.headers["retry-after"] >= 1);
  assert.equal(server.ran("read"), allowed);
  assert.match(await bob.call("db__read"), /ran$/);
});

test("the journal says what a signed-in caller's call was about only if the config asks", async (t) => {
  for (const [more, subject] of [["", ""], ["[journal]\nsubjects = true\n", "notes/plan.md"]]) {
    const { at, bob } = await setUp(t, more);
    await bob.call("db__read", { path: "notes/plan.md" });
    const entry = await until(() => JSON.parse(spawnSync(briefgate()[0], ["log", "--json"], at.options).stdout.toString()));
    assert.equal(entry.subject, subject);
  }
});

test("the page and the metrics are for admins, and the journal says who called", async (t) => {
  const { at, bob } = await setUp(t);
  await bob.call("db__read");
  const basic = (name) => ({ authorization: `Basic ${btoa(`any:${tokenOf(name)}`)}` });
  for (const path of ["/metrics", "/ui/", "/ui/api/conversations", "/ui/api/rules"]) {
    const anonymous = await send(at.origin + path);
    assert.equal(anonymous.status, 401);
    assert.match(anonymous.headers["www-authenticate"], /Basic/);
    assert.equal((await send(at.origin + path, { headers: basic("bob") })).status, 403);
    assert.equal((await send(at.origin + path, { headers: basic("ann") })).status, 200);
  }
  const headers = { ...basic("ann"), host: "gate.example", origin: "https://gate.example" };
  assert.match((await send(`${at.origin}/ui/api/explain`, { headers, body: { tool: "drop" } })).raw, /snapshot/);
  assert.equal((await send(`${at.origin}/mcp`, { headers, body: {} })).status, 401);

  const log = (caller) => spawnSync(briefgate()[0], ["log", "--json", "--caller", caller], at.options).stdout.toString();
  await until(() => log("token:bob").includes("db/read"));
  assert.doesNotMatch(log("token:ann"), /db\/read/);
});
