// A rule about order for a server's tools, on two replicas that share a real Redis. Each step goes to
// the replica that did not see the one before.

import assert from "node:assert/strict";
import { test } from "node:test";

import { redis } from "./cluster.mjs";
import { ALWAYS, RULES, as, gateway, tokens, until, upstream } from "./support.mjs";

const [CHANGE, CHECK, COMMIT] = ["purge", "read", "drop"];
const RULE = "Look at what is left before you drop it.";
const rules = {
  helmet: RULES.helmet,
  order: `---\ntools: [${COMMIT}]\nrequires: {tools: [${CHECK}]}\nsince: {tools: [${CHANGE}]}\naction: deny\n---\n${RULE}`,
};

async function setUp(t, more = "") {
  const [server, store] = [await upstream(t), await redis(t)];
  const another = () => gateway(t, server.entry() + store.entry + tokens({ ann: [], bob: [] }) + more, { rules, env: store.env });
  const replicas = await Promise.all([another(), another()]);
  let steps = 0;
  const call = (tool, { args, name = "ann", conversation = "one", at = replicas[steps++ % 2] } = {}) =>
    as(name, at, conversation).call(`db__${tool}`, args);
  const commits = async (options) => {
    const before = server.ran(COMMIT);
    const answer = await call(COMMIT, options);
    return { answer, hasRun: server.ran(COMMIT) > before };
  };
  return {
    store,
    replicas,
    another,
    call,
    async assertCommits(options) {
      const { answer, hasRun } = await commits(options);
      assert.ok(hasRun, answer);
    },
    async assertRefused(why, options) {
      const { answer, hasRun } = await commits(options);
      assert.ok(!hasRun && answer.includes(RULE), answer);
      assert.match(answer, why);
    },
  };
}

const SINCE_CHANGE = /Since `purge`, this is owed/;
const LOST = /lost or cannot be read/;

test("a call waits for another to succeed after the last change, in each of its caller's conversations", async (t) => {
  const { another, call, assertCommits, assertRefused } = await setUp(t);
  await assertCommits();
  await call(CHANGE);
  await assertRefused(SINCE_CHANGE);
  await call(CHECK, { args: { fails: true } });
  await assertRefused(/it failed/);
  await call(CHECK);
  await assertCommits();
  await call(CHANGE);
  await assertRefused(SINCE_CHANGE);
  await assertRefused(SINCE_CHANGE, { conversation: "two" });
  await assertRefused(SINCE_CHANGE, { at: await another() });

  await assertCommits({ name: "bob" });
  await call(CHECK, { name: "bob" });
  await assertRefused(SINCE_CHANGE);
});

test("what is owed outlasts the conversation", async (t) => {
  const { call, assertRefused } = await setUp(t, '[gate]\nidle = "1ms"\n');
  assert.ok((await call(CHANGE)).includes(ALWAYS));
  await until(async () => (await call(CHECK, { args: { fails: true } })).includes(ALWAYS));
  await assertRefused(SINCE_CHANGE);
});

test("while Redis is down all is owed, and once more on every replica if it comes back empty", async (t) => {
  const { store, replicas, another, call, assertCommits, assertRefused } = await setUp(t);
  await call(CHANGE);
  await store.process.stop();
  for (const at of replicas) await assertRefused(LOST, { at });
  await call(CHECK);
  await assertRefused(LOST);

  await store.start();
  await Promise.all(replicas.map((own) => own.said(/Redis is back/)));
  for (const at of [await another(), ...replicas]) await assertRefused(LOST, { at });
  await call(CHECK);
  for (const at of replicas) await assertCommits({ at });
});

test("after an outage that kept the data, something is owed only if a replica missed a change", async (t) => {
  const { store, replicas, call, assertCommits, assertRefused } = await setUp(t);
  const outage = async (count, meanwhile) => {
    store.process.child.kill("SIGSTOP");
    await Promise.all(replicas.map((own) => own.said(/cannot use Redis/, count)));
    await meanwhile();
    store.process.child.kill("SIGCONT");
    await Promise.all(replicas.map((own) => own.said(/Redis is back/, count)));
  };
  await outage(1, () => assertRefused(LOST));
  for (const at of replicas) await assertCommits({ at });

  await outage(2, () => call(CHANGE, { at: replicas[0] }));
  await assertRefused(LOST, { at: replicas[1] });
  await call(CHECK);
  for (const at of replicas) await assertCommits({ at });
});
