// A gateway that ends while its token is being refreshed, where each refresh token is good once.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";

import { setUp } from "./oauth/user.mjs";

const READ = "tracker__read";

/** Makes a call that needs a refresh, with `fault` at the token endpoint, which must end the gateway. */
async function interruptRefresh({ server, provider, user }, fault) {
  const { client, call } = await user.serve();
  assert.equal(await call(READ), "read");
  const closed = new Promise((resolve) => (client.onclose = resolve));
  server.faults["/token"] = (_request, response, next) => {
    delete server.faults["/token"];
    return fault(client, response, next);
  };
  user.age();
  provider.accessTokens.clear();
  await Promise.all([call(READ), closed]);
}

async function assertStillLoggedIn({ provider, user }, refreshes) {
  assert.equal(await (await user.serve()).call(READ), "read");
  assert.ok(provider.refreshTokens.has(JSON.parse(readFileSync(user.file)).login.tokens.refresh));
  assert.equal(provider.refreshes, refreshes);
}

const ENDINGS = {
  "closes its input": (client) => void client.close(),
  "sends SIGTERM": (client) => process.kill(client.transport.pid, "SIGTERM"),
  "sends SIGKILL": (client) => process.kill(client.transport.pid, "SIGKILL"),
};
for (const [name, end] of Object.entries(ENDINGS)) {
  test(`the login is kept when the client ${name} while the token endpoint is slow`, async (t) => {
    const world = await setUp(t);
    await world.user.login();
    await interruptRefresh(world, async (client, _response, next) => {
      end(client);
      await pause(2500);
      next();
    });
    await assertStillLoggedIn(world, 1);
  });
}

test("the login is kept when the gateway is killed at any point after the answer", async (t) => {
  const [world, delays] = [await setUp(t), [0, 0.2, 0.5, 1, 1.5, 2, 3, 5, 10, 30]];
  await world.user.login();
  for (const delay of delays) {
    await interruptRefresh(world, ({ transport: { pid } }, response, next) => {
      response.on("finish", () => {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delay);
        process.kill(pid, "SIGKILL");
      });
      next();
    });
  }
  await assertStillLoggedIn(world, delays.length);
});
