// A gateway in front of a server that needs a login.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { CANARY, listen } from "./oauth/server.mjs";
import { setUp } from "./oauth/user.mjs";
import { entry, server as reference } from "./support.mjs";

const NEEDS_LOGIN = /server `tracker` needs a login.*: run `briefgate login tracker`/;
const READ = "tracker__read";

/** With a gateway that has already made a call. */
async function loggedIn(t, config) {
  const world = await setUp(t, config);
  await world.user.login();
  const gateway = await world.user.serve();
  assert.equal(await gateway.call(READ), "read");
  return { ...world, ...gateway };
}

/** Holds requests to the token endpoint until `release`. */
function holdTokens(server) {
  const [asked, released] = [Promise.withResolvers(), Promise.withResolvers()];
  server.faults["/token"] = async (_request, _response, next) => {
    asked.resolve();
    await released.promise;
    next();
  };
  return { asked: asked.promise, release: released.resolve };
}

test("a server that needs a login is reported as that, opens no browser and blocks no other", async (t) => {
  const { user } = await setUp(t, entry("other", reference("everything")));
  writeFileSync(join(user.root, "browser.sh"), "touch opened");
  user.env.BROWSER = "sh browser.sh";
  const { call } = await user.serve();
  assert.match(await call(READ), NEEDS_LOGIN);
  assert.equal(await call("other__echo", { message: "hi" }), "Echo: hi");
  assert.ok(!existsSync(join(user.root, "opened")));
});

test("a running gateway picks up a login and a logout", async (t) => {
  const { user } = await setUp(t);
  const { client, call } = await user.serve();
  // An agent may well try often before its user acts.
  for (let tries = 0; tries < 6; tries++) assert.match(await call(READ), NEEDS_LOGIN);
  await user.login();
  assert.equal((await client.listTools()).tools.length, 2);
  assert.equal(await call(READ), "read");
  await user.run(["logout", "tracker"]);
  assert.match(await call(READ), NEEDS_LOGIN);
  await user.login();
  assert.equal(await call(READ), "read");
});

test("a token near its end is refreshed before it is used", async (t) => {
  const { provider, user, call } = await loggedIn(t);
  assert.equal(provider.refreshes, 0);
  for (const refreshes of [1, 2]) {
    user.age();
    assert.deepEqual([await call(READ), await call(READ), provider.refreshes], ["read", "read", refreshes]);
  }
});

test("a token that the server refuses is refreshed, and the call goes through", async (t) => {
  const { provider, call } = await loggedIn(t);
  provider.accessTokens.clear();
  assert.deepEqual([await call(READ), provider.refreshes], ["read", 1]);
});

test("a server that refuses every token does not cause a refresh for every call", async (t) => {
  const { server, provider, call } = await loggedIn(t);
  server.faults["/mcp"] = (request, response) => response.status(401).send(request.headers.authorization);
  for (let tries = 0; tries < 3; tries++) assert.match(await call(READ), NEEDS_LOGIN);
  assert.equal(provider.refreshes, 1);
});

test("of several gateways that share an expiring token one refreshes, and the others reuse the result", async (t) => {
  const { server, provider, user } = await loggedIn(t);
  const gateways = await Promise.all([user.serve(), user.serve(), user.serve(), user.serve()]);
  await Promise.all(gateways.map(({ call }) => call(READ)));
  const tokens = holdTokens(server);
  user.age();
  provider.accessTokens.clear();
  const calls = gateways.flatMap(({ call }) => [call(READ), call(READ)]);
  await Promise.all([tokens.asked, ...gateways.map(({ client }) => client.ping())]);
  tokens.release();
  assert.deepEqual(await Promise.all(calls), Array(8).fill("read"));
  assert.equal(provider.refreshes, 1);
});

test("a call cancelled during a refresh does not lose the new tokens", async (t) => {
  const { server, provider, user, client, call } = await loggedIn(t);
  const tokens = holdTokens(server);
  user.age();
  const cancel = new AbortController();
  const cancelled = assert.rejects(client.callTool({ name: READ }, undefined, { signal: cancel.signal }));
  await tokens.asked;
  cancel.abort();
  await Promise.all([cancelled, client.ping()]);
  tokens.release();
  assert.deepEqual([await call(READ), provider.refreshes], ["read", 1]);
});

test("a revoked login asks for a new one, and its refresh token is offered only once", async (t) => {
  const { provider, call } = await loggedIn(t);
  provider.accessTokens.clear();
  provider.refreshTokens.clear();
  assert.match(await call(READ), /needs a login, since .*invalid_grant: \[secret\] is spent.*briefgate login tracker/);
  assert.match(await call(READ), NEEDS_LOGIN);
  assert.equal(provider.refreshes, 1);
});

test("a login outlasts an outage of the sign-in server", async (t) => {
  const { server, provider, user, call } = await loggedIn(t);
  server.faults["/token"] = (_, response) => response.sendStatus(503);
  user.age();
  assert.equal(await call(READ), "read");
  provider.accessTokens.clear();
  assert.match(await call(READ), /not renewed .*HTTP 503.*try again/);
  delete server.faults["/token"];
  assert.equal(await call(READ), "read");
});

test("a call that needs another scope names it, and the next login adds it to the rest", async (t) => {
  const { user, call } = await loggedIn(t);
  assert.match(await call("tracker__write"), /needs a login that allows "write": run `briefgate login tracker`/);
  assert.equal(await call(READ), "read");
  await user.login();
  assert.equal(await call("tracker__write"), "read write");
});

test("a scope that was asked for and withheld does not send the user round again", async (t) => {
  const { provider, user } = await setUp(t, 'oauth.scopes = ["write"]');
  provider.withheld = ["write"];
  await user.login();
  const { call } = await user.serve();
  assert.match(await call("tracker__write"), /does not allow this to the account.*403.*ask for access/);
  assert.equal(provider.refreshes, 0);
});

test("a 403 page says what to check", async (t) => {
  const { server, user } = await setUp(t);
  server.faults["/mcp"] = (_, response) => response.status(403).send("<h1>Blocked</h1>");
  const { call } = await user.serve();
  assert.match(await call(READ), /refused access \(HTTP 403 Forbidden\): check its `url` and `headers`/);
});

test("an Authorization header in the config is used in place of a login", async (t) => {
  const { server, user } = await loggedIn(t);
  user.configure(server.url, `headers = { Authorization = "Bearer ${CANARY}-old" }`);
  const { call } = await user.serve();
  assert.match(await call(READ), /refused the `Authorization` header in its config \(HTTP 401/);
  assert.match((await user.tryLogin()).output, /remove that to use a login/);
});

test("a token goes to no other URL of the same name", async (t) => {
  const { server, user } = await loggedIn(t);
  const sent = new Set();
  server.faults["/other"] = (request, response) => {
    sent.add(request.headers.authorization);
    response.sendStatus(401);
  };
  user.configure(`${server.origin}/other`);
  const { call } = await user.serve();
  assert.match(await call(READ), NEEDS_LOGIN);
  assert.deepEqual([...sent], [undefined]);
});

test("a login is not refreshed at an issuer that the config no longer names", async (t) => {
  const { server, provider, user } = await loggedIn(t);
  user.configure(server.url, `oauth.issuer = "${server.origin}/new"`);
  provider.accessTokens.clear();
  const { call } = await user.serve();
  assert.match(await call(READ), /not the `issuer` in the config/);
  assert.equal(provider.refreshes, 0);
});

test("neither token follows a redirect to another origin", async (t) => {
  const { server, user, call } = await loggedIn(t);
  const seen = [];
  const elsewhere = await listen(t, (request, response) => response.end(String(seen.push(request.url))));
  for (const status of [302, 307, 308]) {
    for (const path of ["/mcp", "/token"]) {
      server.faults[path] = (_, response) => response.redirect(status, elsewhere + path);
    }
    user.age();
    assert.match(await call(READ), /redirect/i);
  }
  assert.deepEqual(seen, []);
});

test("a token that the server repeats in an error is not passed on", async (t) => {
  const { server, call } = await loggedIn(t);
  server.faults["/mcp"] = (request, response) => response.status(500).type("text").send(request.headers.authorization);
  const text = await call(READ);
  assert.match(text, /500/);
  assert.ok(!text.includes(CANARY), text);
});

test("a file of format 1 is found, read and refreshed", async (t) => {
  const { server, provider, user } = await setUp(t);
  const fixture = readFileSync(new URL("oauth/format-1.json", import.meta.url), "utf8");
  const name = createHash("sha256").update(`tracker ${server.url}`).digest("hex").slice(0, 32);
  mkdirSync(user.logins, { recursive: true });
  writeFileSync(join(user.logins, `${name}.json`), fixture.replaceAll("ORIGIN", server.origin));
  provider.clients.set("registered", { client_secret: "canary-secret" });
  provider.refreshTokens.set("canary-refresh", { scopes: ["read"] });
  const { call } = await user.serve();
  assert.equal(await call(READ), "read");
  await user.login();
  assert.equal(await call(READ), "read write");
});

test("a gateway names a file from a newer version, and leaves it as it is", async (t) => {
  const { user, call } = await loggedIn(t);
  writeFileSync(user.file, '{"version": 2}');
  assert.match(await call(READ), /format 2, from a newer briefgate/);
  assert.equal(readFileSync(user.file, "utf8"), '{"version": 2}');
});
