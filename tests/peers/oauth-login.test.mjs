// `briefgate login` and `logout` on their own.

import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";

import { CANARY, listen } from "./oauth/server.mjs";
import { setUp } from "./oauth/user.mjs";

const RESOURCE = "/.well-known/oauth-protected-resource/mcp";
const ISSUER = "/.well-known/oauth-authorization-server";

/** A fault that changes some fields of the SDK's answer. */
const changed = (fields) => (_, response, next) => {
  const json = response.json.bind(response);
  response.json = (body) => json({ ...body, ...fields });
  next();
};

/** Comes back to briefgate without a visit to the sign-in server. */
function comeBack(address, query) {
  const { redirect_uri, state } = Object.fromEntries(address.searchParams);
  return fetch(`${redirect_uri}?${new URLSearchParams({ state, ...query })}`);
}

function assertFails({ status, output }, pattern, expected = 1) {
  assert.match(output, pattern);
  assert.equal(status, expected);
}

test("a login ends with a page that says so, and files for the user alone", async (t) => {
  const { user } = await setUp(t);
  mkdirSync(user.logins, { recursive: true, mode: 0o755 });
  const { status, output, page } = await user.tryLogin();
  assert.equal(status, 0);
  assert.match(output, /Logged in to `tracker`/);
  assert.match(page.text, /is logged in to tracker/);
  const mode = (name) => statSync(join(user.logins, name)).mode & 0o777;
  assert.deepEqual([".", ...readdirSync(user.logins)].map(mode), [0o700, 0o600, 0o600]);
});

test("$BROWSER gets the address as one argument", async (t) => {
  const { server, user } = await setUp(t);
  server.faults[ISSUER] = changed({ authorization_endpoint: `${server.origin}/authorize?a=$(false);b` });
  const script = join(user.root, "browser.mjs");
  writeFileSync(script, "#!/usr/bin/env node\nawait fetch(process.argv[2]);");
  chmodSync(script, 0o700);
  for (user.env.BROWSER of [script, "no-such-browser:node browser.mjs %s --new-tab"]) {
    const { status, output } = await user.run(["login", "tracker", "--timeout", "20s"]);
    assert.equal(status, 0, output);
  }
});

test("without a browser the printed address still works", async (t) => {
  const { user } = await setUp(t);
  user.env.BROWSER = "no-such-browser";
  const { status, output } = await user.tryLogin();
  assert.match(output, /open the address yourself/);
  assert.equal(status, 0);
});

test("a login that nobody finishes runs out of time", async (t) => {
  const { user } = await setUp(t);
  assertFails(await user.run(["login", "tracker", "--timeout", "1ms"]), /did not come back within 1ms/);
});

test("an idle connection and a visit with the wrong state do not end the login", async (t) => {
  const { user } = await setUp(t);
  let stray;
  const { status } = await user.tryLogin(async (address) => {
    const idle = connect(new URL(address.searchParams.get("redirect_uri")).port, "127.0.0.1");
    idle.on("error", () => idle.destroy()).unref();
    stray = await comeBack(address, { state: "guess", code: "planted" });
    return fetch(address);
  });
  assert.deepEqual([stray.status, status], [400, 0]);
});

test("the sign-in server's refusal is repeated as text", async (t) => {
  const { user } = await setUp(t);
  const refusal = { error: "access_denied", error_description: "<script>no</script>\u001b[2J\nLogged in" };
  const outcome = await user.tryLogin((address) => comeBack(address, refusal));
  assertFails(outcome, /^error: .*access_denied: <script>no<\/script>.*Logged in"$/m);
  assert.ok(!outcome.output.includes("\u001b"));
  assert.match(outcome.page.headers.get("content-type"), /^text\/plain/);
  assert.equal(outcome.page.headers.get("x-content-type-options"), "nosniff");
});

test("a refusal from another issuer is not repeated", async (t) => {
  const { user } = await setUp(t);
  const outcome = await user.tryLogin((address) => comeBack(address, { iss: "other", error: "phone_us" }));
  assertFails(outcome, /`iss`/);
  assert.doesNotMatch(outcome.output + outcome.page.text, /phone_us/);
});

const FAULTS = {
  "offers no PKCE": [ISSUER, changed({ code_challenge_methods_supported: ["plain"] }), /PKCE with S256/],
  "names a script as its page": [ISSUER, changed({ authorization_endpoint: "javascript:1" }), /not https/],
  "registers no clients": [ISSUER, changed({ registration_endpoint: undefined }), /put its `client_id`/],
  "is down": [ISSUER, (_, response) => response.sendStatus(503), /HTTP 503/],
  "sends huge metadata": [RESOURCE, changed({ filler: "x".repeat(1 << 20) }), /more than 256 KiB/],
  "answers with a web page": ["/token", (_, response) => response.send("<h1>Hi</h1>"), /not answer with a JSON/],
  "gives a token of another type": ["/token", changed({ token_type: "DPoP" }), /"DPoP" token/],
  "gives a token of two lines": ["/token", changed({ access_token: `${CANARY}\nX: 1` }), /no usable/],
  "repeats the code in its refusal": ["/token", changed({ error: `${CANARY}-1 is late` }), /"\[secret\] is late"/],
};
for (const [name, [path, fault, message]] of Object.entries(FAULTS)) {
  test(`the login fails clearly at a sign-in server that ${name}`, async (t) => {
    const { server, user } = await setUp(t);
    server.faults[path] = fault;
    assertFails(await user.tryLogin(), message);
  });
}

test("a sign-in server that is silent on PKCE needs `assume_pkce`, and still gets a challenge", async (t) => {
  const { server, user } = await setUp(t);
  server.faults[ISSUER] = changed({ code_challenge_methods_supported: undefined });
  assertFails(await user.tryLogin(), /set `assume_pkce = true`/);

  user.configure(server.url, "oauth = { assume_pkce = true }");
  // The SDK's router refuses a login without an S256 challenge and its verifier.
  await user.login();
  server.faults[ISSUER] = changed({ code_challenge_methods_supported: ["plain"] });
  assertFails(await user.tryLogin(), /does not offer PKCE with S256/);
});

test("metadata for a neighbouring path is refused", async (t) => {
  const { server, user } = await setUp(t);
  server.faults[RESOURCE] = changed({ resource: `${server.origin}/mc` });
  assertFails(await user.tryLogin(), /metadata is for another server/);
});

test("a server with no metadata of its own is its own issuer", async (t) => {
  const { server, user } = await setUp(t);
  server.faults[RESOURCE] = (_, response) => response.type("text/event-stream").flushHeaders();
  await user.login();
  server.faults[ISSUER] = (_, response) => response.sendStatus(404);
  assertFails(await user.tryLogin(), /no OAuth metadata.*`headers`/);
});

test("metadata follows a redirect to another origin, and neither headers nor the code do", async (t) => {
  const { server, user } = await setUp(t, `headers = { X-Api-Key = "${CANARY}" }`);
  const seen = [];
  const elsewhere = await listen(t, (request, response) => {
    seen.push([request.url, request.headers["x-api-key"]]);
    response.end(JSON.stringify({ resource: server.url, authorization_servers: [server.origin] }));
  });
  for (const path of ["/mcp", RESOURCE, "/token"]) {
    server.faults[path] = (_, response) => response.redirect(307, elsewhere + path);
  }
  assertFails(await user.tryLogin(), /307.*credentials do not follow/);
  assert.deepEqual(seen, [[RESOURCE, undefined]]);
});

test("a client from the config keeps its secret off the disk, and away from a new issuer", async (t) => {
  const { server, provider, user } = await setUp(t, 'oauth = { client_id = "ours", client_secret = "${SECRET}" }');
  user.env.SECRET = `${CANARY} +&secret`;
  provider.clients.set("ours", { client_secret: user.env.SECRET });
  server.faults["/authorize"] = (request, _, next) => {
    provider.clients.get("ours").redirect_uris = [request.query.redirect_uri];
    next();
  };
  await user.login();
  assert.equal(provider.clients.size, 1);
  assert.ok(!readFileSync(user.file, "utf8").includes(user.env.SECRET));

  const { server: other } = await setUp(t);
  server.faults[RESOURCE] = changed({ authorization_servers: [other.origin] });
  assertFails(await user.tryLogin(), /`client_id` belongs to/);
});

test("`issuer` picks among the server's sign-in servers, and allows no other", async (t) => {
  const { server, user } = await setUp(t);
  const named = [`${server.origin}/first`, server.origin];
  server.faults[RESOURCE] = changed({ authorization_servers: named });
  user.configure(server.url, `oauth.issuer = "${server.origin}"`);
  await user.login();
  named.pop();
  assertFails(await user.tryLogin(), /not the `issuer` in the config/);
});

test("the config's scopes are asked for, and offline access where it is offered", async (t) => {
  const { server, provider, user } = await setUp(t, 'oauth.scopes = ["write"]');
  server.faults[ISSUER] = changed({ scopes_supported: ["admin", "offline_access"] });
  await user.login();
  assert.deepEqual([...provider.accessTokens.values()][0].scopes, ["write", "read", "offline_access"]);
});

test("a `redirect_uri` whose port is taken is named", async (t) => {
  const { server, user } = await setUp(t);
  user.configure(server.url, `oauth.redirect_uri = "${server.origin}/back"`);
  assertFails(await user.tryLogin(), new RegExp(`cannot listen for the browser on ${new URL(server.origin).host}`));
});

test("a damaged or newer file is kept until a logout", async (t) => {
  const { user } = await setUp(t);
  for (const [text, message] of [
    [`{"version": 1, "login": "${CANARY}"}`, /\.json is damaged.*briefgate logout tracker/],
    ["", /\.json is damaged/],
    ['{"version": 2}', /format 2, from a newer briefgate/],
  ]) {
    await user.login();
    writeFileSync(user.file, text);
    assertFails(await user.tryLogin(), message);
    assert.equal(readFileSync(user.file, "utf8"), text);
    assert.match((await user.run(["logout", "tracker"])).output, /Logged out/);
  }
  assert.match((await user.run(["logout", "tracker"])).output, /There was no login/);
});

test("mistakes in the command or the config are usage errors", async (t) => {
  const { server, user } = await setUp(t, '[servers.local]\ncommand = "true"');
  assertFails(await user.run(["login", "trakcer"]), /did you mean `tracker`/, 2);
  assertFails(await user.run(["logout", "local"]), /only a server with a `url`/, 2);
  for (const [line, message] of [
    [`client_secret = "${CANARY}"`, /has no `client_id`/],
    [`client_metadata_url = "${server.origin}/a.json"`, /not an https URL/],
    ['redirect_uri = "http://localhost/back"', /with a port/],
    ['scope = ["a"]', /did you mean `scopes`/],
  ]) {
    user.configure(server.url, `oauth.${line}`);
    const outcome = await user.tryLogin();
    assertFails(outcome, message, 2);
    assert.match(outcome.output, /briefgate\.toml:3/);
  }
});
