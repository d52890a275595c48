// Replicas that share a real Redis.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { nginx, redis } from "./cluster.mjs";
import { ALWAYS, CANARY, HOLD, as, gateway, receiptIn, run, tokenOf, tokens, upstream } from "./support.mjs";

async function setUp(t, count, options) {
  const [server, store] = [await upstream(t), await redis(t, options)];
  const another = (env) => gateway(t, server.entry() + store.entry + tokens({ ann: [], bob: [] }), { env: { ...store.env, ...env } });
  return { server, store, another, replicas: await Promise.all(Array.from({ length: count }, () => another())) };
}

const isBriefed = (answer) => answer.includes(ALWAYS);

test("behind nginx, the official client's session is briefed once and its receipt holds everywhere", async (t) => {
  const { server, replicas } = await setUp(t, 3);
  const { origin } = await nginx(t, replicas);
  const client = new Client({ name: "test", version: "1" });
  const requestInit = { headers: { authorization: `Bearer ${tokenOf("ann")}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { requestInit }));
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  const answers = await Promise.all(Array.from({ length: 12 }, () => call("db__read")));
  assert.equal(answers.filter(isBriefed).length, 1);
  assert.equal(await call("db__drop", { briefing: receiptIn(await call("db__drop")) }), "ran");
  for (const _ of replicas) assert.equal(await call("db__drop"), "ran");
  assert.equal(server.greetings, 3, "each replica took part");
  await client.close();
});

test("parallel first calls on all replicas bring each conversation one briefing", async (t) => {
  const { store, replicas } = await setUp(t, 3);
  const race = async (_, name) => {
    const answers = await Promise.all([...replicas, ...replicas].map((at) => as("ann", at, `c${name}`).call("db__read")));
    assert.equal(answers.filter(isBriefed).length, 1);
  };
  await Promise.all(Array.from({ length: 20 }, race));
  const dump = `local all = {} for _, key in ipairs(redis.call('KEYS', '*')) do all[#all + 1] = {key, redis.call('GET', key)} end return all`;
  assert.match(store.ask("eval", dump, 0), /briefgate:1:conversation/);
  assert.doesNotMatch(store.ask("eval", dump, 0), new RegExp(`${CANARY}|helmet`));
});

test("a session is its caller's on every replica, and ends on all", async (t) => {
  const { server, replicas } = await setUp(t, 3);
  const ann = await as("ann", replicas[0]).initialize();
  const there = ann.but({ at: replicas[1] });
  assert.equal((await there.but({ token: tokenOf("bob") }).request("ping")).status, 404);
  assert.ok(isBriefed(await there.call("db__read")));
  assert.equal((await ann.send({ method: "DELETE" })).status, 200);
  for (const at of replicas) assert.equal((await ann.but({ at }).request("tools/call", { name: "db__read" })).status, 404);
  assert.equal(server.ran("read"), 1);
});

test("a later call is one round trip to Redis, in a session or through a hold", async (t) => {
  const { store, replicas } = await setUp(t, 1);
  const callers = [as("ann", replicas[0], "one"), await as("ann", replicas[0]).initialize()];
  for (const caller of callers) await caller.call("db__drop", { briefing: receiptIn(await caller.call("db__drop")) });
  for (const caller of callers) await caller.call("db__read");
  const monitor = run(t, store.cli("monitor"));
  await monitor.said(/OK/);
  for (const caller of callers) for (const tool of ["db__read", "db__drop"]) assert.equal(await caller.call(tool), "ran");
  store.ask("echo", "done");
  await monitor.said(/done/);
  const isHeartbeat = (line) => /conversation:0{32}/.test(line) && !line.includes("1:session");
  assert.equal(monitor.lines.filter((line) => / 127\S+ "(?!echo|AUTH)/.test(line) && !isHeartbeat(line)).length, 4);
});

test("while Redis is down calls go on and holds stay shut, and its empty return loses no receipt", async (t) => {
  const { server, store, another, replicas } = await setUp(t, 2);
  const [one, two] = replicas;
  const ann = await as("ann", one).initialize();
  const briefing = receiptIn(await ann.call("db__drop"));
  await store.process.stop();
  for (const caller of [ann, ann.but({ at: two }), as("bob", two, "new")]) {
    assert.ok(isBriefed(await caller.call("db__read")));
    assert.equal(await caller.call("db__read"), "ran");
    assert.ok((await caller.call("db__drop")).includes(HOLD));
  }
  assert.equal(server.ran("drop"), 0);

  await store.start();
  await Promise.all(replicas.map((own) => own.said(/Redis is back/)));
  assert.ok(isBriefed(await ann.call("db__read")));
  assert.equal(await ann.but({ at: two }).call("db__read"), "ran");
  await ann.but({ at: await another() }).call("db__drop", { briefing });
  assert.equal(server.ran("drop"), 1);
});

test("a Redis that hangs does not hang calls", async (t) => {
  const { store, replicas } = await setUp(t, 1);
  store.process.child.kill("SIGSTOP");
  assert.ok(isBriefed(await as("ann", replicas[0]).call("db__read")));
  store.process.child.kill("SIGCONT");
  await replicas[0].said(/Redis is back/);
});

test("Redis is reached by TLS with a password, and not with a wrong one or an unknown certificate", async (t) => {
  const { another, replicas } = await setUp(t, 2, { tls: true });
  assert.ok(isBriefed(await as("ann", replicas[0], "one").call("db__read")));
  assert.equal(await as("ann", replicas[1], "one").call("db__read"), "ran");
  const stranger = await redis(t, { tls: true });
  await (await another({ PASSWORD: `wrong-${CANARY}` })).said(/cannot use Redis.*(password|auth)/i);
  await (await another(stranger.env)).said(/cannot use Redis.*certificate/);
});

test("a password in a variable works both as it is and percent-encoded", async (t) => {
  const { store, another, replicas } = await setUp(t, 1);
  const encoded = await another({ PASSWORD: encodeURIComponent(store.env.PASSWORD) });
  assert.ok(isBriefed(await as("ann", replicas[0], "one").call("db__read")));
  assert.equal(await as("ann", encoded, "one").call("db__read"), "ran");
});
