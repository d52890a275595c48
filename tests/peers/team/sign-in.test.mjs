// briefgate as an OAuth resource server, with a real OpenID provider.

import assert from "node:assert/strict";
import { createHmac, generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { test } from "node:test";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import Provider from "oidc-provider";

import { ALWAYS, Caller, freePort, gateway, listen, send, upstream } from "./support.mjs";

const CALLBACK = "http://127.0.0.1:1/callback";
const KINDS = { RS256: ["rsa", { modulusLength: 2048 }], ES256: ["ec", { namedCurve: "P-256" }], EdDSA: ["ed25519"] };

function newKey(kid, alg) {
  const { privateKey } = generateKeyPairSync(...KINDS[alg]);
  const signature = (data) => sign(alg === "EdDSA" ? null : "sha256", Buffer.from(data), { key: privateKey, dsaEncoding: "ieee-p1363" });
  return { kid, alg, signature, jwk: { ...privateKey.export({ format: "jwk" }), kid, alg } };
}

const FIRST = newKey("first", "RS256");

async function setUp(t, path = "/mcp") {
  const issuer = { keyReadings: 0 };
  const { origin } = await listen(t, (request, response) => {
    issuer.keyReadings += request.url === "/jwks";
    if (issuer.intercept?.(request, response)) return;
    return issuer.isDown ? response.writeHead(503).end() : issuer.handle(request, response);
  });
  issuer.publish = (...keys) => {
    issuer.handle = new Provider(origin, {
      jwks: { keys: keys.map(({ jwk }) => jwk) },
      scopes: ["openid", "mcp"],
      extraTokenClaims: (_, token) => ({ realm: { roles: token.accountId === "ann" ? ["dba"] : [] } }),
      features: {
        registration: { enabled: true },
        resourceIndicators: { getResourceServerInfo: () => ({ scope: "mcp", accessTokenFormat: "jwt" }) },
      },
    }).callback();
  };
  issuer.publish(FIRST);

  const [server, address] = [await upstream(t), `127.0.0.1:${await freePort()}`];
  const resource = `http://${address}${path}`;
  const auth = `[http.auth]\nissuer = "${origin}"\nresource = "${resource}"\nscopes = ["mcp"]\ngroups_claim = "realm.roles"\n`;
  const at = await gateway(t, `${server.entry()}tool_groups = { purge = ["dba", "scope:purge"] }\n${auth}`, { address });
  /** A token as the provider would make it, but for `changes`. */
  const mint = (changes, { kid, alg, signature } = FIRST) => {
    const claims = { iss: origin, aud: resource, sub: "bob", scope: "mcp", exp: now() + 600, ...changes };
    const signed = [{ kid, alg }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return `${signed}.${signature(signed).toString("base64url")}`;
  };
  const ask = (token) => new Caller(at, { token }).request("tools/list");
  return { issuer, origin, server, at, resource, mint, ask };
}

const now = () => Math.floor(Date.now() / 1000);

/** Signs in and consents as a browser would, and gives the code. */
async function browse(address, login) {
  const cookies = new Map();
  let [url, body] = [new URL(address), undefined];
  while (!url.href.startsWith(CALLBACK)) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { redirect: "manual", headers, ...(body && { method: "POST", body }) });
    for (const [pair] of response.headers.getSetCookie().map((own) => own.split(";"))) cookies.set(pair.split("=")[0], pair);
    const page = await response.text();
    assert.ok(response.status < 400, page);
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    body = prompt && new URLSearchParams({ prompt, login, password: "any" });
    url = new URL(response.headers.get("location") ?? url, url);
  }
  assert.ok(url.searchParams.has("code"), url.search);
  return url.searchParams.get("code");
}

test("the official client finds the provider, registers, signs in and is briefed", async (t) => {
  const { resource } = await setUp(t);
  const kept = {};
  const authProvider = {
    redirectUrl: CALLBACK,
    clientMetadata: { redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    redirectToAuthorization: (address) => (kept.address = address),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(resource), { authProvider });
  const [first, client] = [transport(), new Client({ name: "test", version: "1" })];
  await assert.rejects(new Client({ name: "test", version: "1" }).connect(first), UnauthorizedError);
  await first.finishAuth(await browse(kept.address, "ann"));
  await client.connect(transport());
  t.after(() => client.close());
  const { content } = await client.callTool({ name: "db__purge" });
  assert.ok(content[0].text.includes(ALWAYS));
});

test("a refusal says what is wrong with the token, and where to get one", async (t) => {
  const { origin, at, resource, mint, ask } = await setUp(t);
  const { status, headers } = await ask();
  const metadata = `${at.origin}/.well-known/oauth-protected-resource/mcp`;
  assert.deepEqual([status, headers["www-authenticate"]], [401, `Bearer realm="briefgate", resource_metadata="${metadata}", scope="mcp"`]);
  const expected = { resource, authorization_servers: [origin], bearer_methods_supported: ["header"], scopes_supported: ["mcp"] };
  assert.deepEqual((await send(metadata)).message, expected);

  const byModulus = (data) => createHmac("sha256", FIRST.jwk.n).update(data).digest();
  for (const [token, reason] of [
    [mint({ exp: now() - 120 }), /expired/],
    [mint({ nbf: now() + 600 }), /not valid yet/],
    [mint({ aud: "https://other.example/mcp" }), /another audience/],
    [mint({ iss: "https://other.example" }), /another issuer/],
    ...["exp", "aud", "iss", "sub"].map((claim) => [mint({ [claim]: undefined }), /needs a valid/]),
    [mint({ exp: "never" }), /needs a valid/],
    [mint({ sub: "token:ci" }), /subject/],
    [mint({ sub: "" }), /subject/],
    [mint({}, newKey("first", "RS256")), /not signed/],
    [mint({}, newKey("first", "ES256")), /not signed/],
    [mint({}, { kid: "first", alg: "HS256", signature: byModulus }), /not signed/],
    [mint({}, { kid: "first", alg: "none", signature: () => Buffer.of() }), /not known/],
    ["a.b.c", /not known/],
  ]) {
    const answer = await ask(token);
    assert.equal(answer.status, 401, String(reason));
    assert.match(answer.headers["www-authenticate"], /error="invalid_token".*resource_metadata/);
    assert.match(answer.raw, reason);
  }
  const narrow = await ask(mint({ scope: "openid mcp2" }));
  assert.equal(narrow.status, 403);
  assert.match(narrow.headers["www-authenticate"], /error="insufficient_scope".*scope="mcp"/);
  assert.equal((await send(`${resource}?access_token=${mint()}`, { body: {} })).status, 401);
  assert.equal((await ask(mint({ scope: undefined, scp: ["mcp"], aud: ["other", resource] }))).status, 200);
});

test("a session's tools follow the groups and scopes of each token", async (t) => {
  const { at, mint } = await setUp(t);
  const bob = await new Caller(at, { token: mint() }).initialize();
  const sees = async (claims) => (await bob.but({ token: mint(claims) }).tools()).includes("db__purge");
  assert.equal(await sees({ realm: { roles: ["dba"] } }), true);
  assert.equal(await sees({}), false);
  assert.equal(await sees({ scope: "mcp purge" }), true);
  assert.equal(await sees({ realm: { roles: ["scope:purge"] } }), false);
});

test("keys rotate without a restart, and those known outlast the provider", async (t) => {
  const { issuer, mint, ask } = await setUp(t);
  const status = async (key) => (await ask(mint({}, key))).status;
  issuer.isDown = true;
  assert.equal(await status(FIRST), 503);
  issuer.isDown = false;
  assert.equal(await status(FIRST), 200);

  const next = [newKey("second", "ES256"), newKey("third", "EdDSA")];
  issuer.publish(...next);
  assert.deepEqual(await Promise.all(next.map(status)), [200, 200]);
  const before = issuer.keyReadings;
  assert.deepEqual(new Set(await Promise.all(Array(30).fill(FIRST).map(status))), new Set([401]));
  assert.ok(issuer.keyReadings - before < 10, "unknown keys are looked up together");

  issuer.isDown = true;
  assert.deepEqual([await status(FIRST), await status(next[0])], [401, 200]);
});

test("a resource is published as it is written, and a token may name it with or without the slash", async (t) => {
  for (const path of ["", "/"]) {
    const { at, resource, mint, ask } = await setUp(t, path);
    const metadata = /resource_metadata="(.*?)"/.exec((await ask()).headers["www-authenticate"])[1];
    assert.equal((await send(metadata)).message.resource, resource);
    const status = async (ending) => (await ask(mint({ aud: at.origin + ending }))).status;
    assert.deepEqual([await status(""), await status("/"), await status("/other")], [200, 200, 401]);
  }
});

test("a new key is found when it has the id of the old one, or none", async (t) => {
  const { issuer, mint, ask } = await setUp(t);
  assert.equal((await ask(mint())).status, 200);
  for (const kid of ["first", undefined, undefined]) {
    const key = newKey(kid, "RS256");
    issuer.publish(key);
    assert.equal((await ask(mint({}, key))).status, 200, kid);
  }
  assert.equal((await ask(mint())).status, 401);
});

test("the keys' address may redirect, but only within its origin", async (t) => {
  for (const code of [301, 302, 303, 308]) {
    const { issuer, mint, ask } = await setUp(t);
    issuer.intercept = ({ url }, response) => url === "/jwks" && response.writeHead(code, { location: "/jwks?moved" }).end();
    assert.equal((await ask(mint())).status, 200, String(code));
  }
  const { issuer, at, mint, ask } = await setUp(t);
  const other = await listen(t, (request, response) => issuer.handle(request, response));
  issuer.intercept = ({ url }, response) => url === "/jwks" && response.writeHead(302, { location: `${other.origin}/jwks` }).end();
  assert.equal((await ask(mint())).status, 503);
  await at.said(/redirects to another origin/);
});

test("when a token expires its endless streams close, and its call in flight is still answered", async (t) => {
  const { server, at, mint } = await setUp(t);
  const legacy = await new Caller(at, { token: mint() }).initialize();
  const lasting = await new Caller(at, { token: mint() }).stream();
  const token = mint({ exp: now() + 3 });
  const [arrival, answer] = [once(server, "slow"), new Caller(at, { token }).call("db__slow")];
  const streams = await Promise.all([legacy.but({ token }).stream(), new Caller(at, { token }).stream()]);
  await Promise.all(streams.map(({ ended }) => ended));
  (await arrival)[0]();
  assert.ok((await answer).includes(ALWAYS));
  assert.ok(lasting.isOpen);
});
