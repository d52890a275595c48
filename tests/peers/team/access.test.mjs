// Who is served without sign-in, and what happens to open streams when a token is taken away.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { promisify } from "node:util";

import { Caller, as, gateway, send, tokens, upstream } from "./support.mjs";

const NOBODY = 65534;
const needsRoot = { skip: process.getuid() !== 0 && "only root can act as another user" };

/** The status and text that a process of another user gets. */
async function asAnotherUser(url, options = {}) {
  const script = `process.setuid(${NOBODY});
    fetch(...JSON.parse(process.argv[1])).then(async (own) => console.log(own.status, await own.text()));`;
  return (await promisify(execFile)(process.execPath, ["-e", script, JSON.stringify([url, options])])).stdout;
}

test("without `auth` only the gateway's own user is served, and with \"none\" anyone", needsRoot, async (t) => {
  const server = await upstream(t);
  const call = async (at) => {
    const { session } = await new Caller(at).initialize();
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "db__read" } });
    return asAnotherUser(`${at.origin}/mcp`, { method: "POST", body, headers: { "content-type": "application/json", "mcp-session-id": session } });
  };
  const own = await gateway(t, server.entry());
  assert.match(await call(own), /^403 .*only the user who started it.*auth/);
  assert.match(await asAnotherUser(`${own.origin}/metrics`), /^403/);
  assert.match(await asAnotherUser(`${own.origin}/healthz`), /^200/);
  assert.equal(server.ran("read"), 0);

  assert.match(await call(await gateway(t, `${server.entry()}[http]\nauth = "none"\n`)), /^200/);
  assert.equal(server.ran("read"), 1);
});

test("the gateway's own user is known on IPv6 too, and through a socket of both families", async (t) => {
  const config = (await upstream(t)).entry();
  const [six, four] = [await gateway(t, config, { address: "[::1]:0" }), await gateway(t, config)];
  for (const origin of [`http://[::1]:${six.port}`, `http://[::ffff:127.0.0.1]:${four.port}`]) {
    assert.equal((await send(`${origin}/metrics`, { headers: { host: "localhost" } })).status, 200, origin);
  }
});

test("a reload closes the streams of tokens that are removed, replaced or lose a group, and no others", async (t) => {
  const server = await upstream(t);
  const at = await gateway(t, server.entry() + tokens({ removed: [], replaced: [], demoted: ["dba"], promoted: [] }));
  const open = async (name) => {
    const legacy = await as(name, at).initialize();
    return { legacy, streams: [await legacy.stream(), await as(name, at).stream()] };
  };
  const [promoted, ...losers] = await Promise.all(["promoted", "removed", "replaced", "demoted"].map(open));
  const inFlight = async (name) => {
    const [arrival, answer] = [once(server, "slow"), as(name, at).call("db__slow")];
    return { release: (await arrival)[0], answer };
  };
  const [cut, kept] = [await inFlight("removed"), await inFlight("promoted")];

  await at.reload(server.entry() + tokens({ demoted: [], promoted: ["dba"], next: [] }).replace("next", "replaced"));
  await Promise.all(losers.flatMap(({ streams }) => streams.map(({ ended }) => ended)));
  cut.release();
  assert.doesNotMatch(await cut.answer, /helmet|^ran/);
  kept.release();
  assert.match(await kept.answer, /helmet/);
  assert.ok(promoted.streams[1].isOpen && promoted.streams[0].isOpen);
  assert.ok((await losers[2].legacy.tools()).includes("db__read"), "a session outlasts the loss of a group");
});
