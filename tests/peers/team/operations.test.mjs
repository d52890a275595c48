// Probes, metrics, traces and logs, and stopping or reloading with calls in flight.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

import { entry, next, server as reference } from "../support.mjs";
import { ALWAYS, CANARY, Caller, as, gateway, listen, send, tokens, until, upstream } from "./support.mjs";

/** A call that has reached the server, and what makes the server answer it. */
async function inFlight(server, caller) {
  const [arrival, answer] = [once(server, "slow"), caller.call("db__slow")];
  return { release: (await arrival)[0], answer };
}

test("probes need no sign-in, and no client can add a series to the metrics", async (t) => {
  const server = await upstream(t);
  const at = await gateway(t, `${server.entry()}[journal]\nenabled = false\n[http.auth]\nadmins = ["ops"]\n${tokens({ ann: ["ops"] })}`);
  for (const path of ["/healthz", "/readyz"]) assert.equal((await send(at.origin + path)).status, 200);
  const ann = as("ann", at);
  for (const tool of ["db__read", "db__read", "db__drop", "db__made-up", "made-up"]) await ann.call(tool);
  await ann.request("made-up/method");
  await new Caller(at).request("tools/list");
  const { raw } = await send(`${at.origin}/metrics`, { headers: { authorization: `Bearer ${ann.token}` } });
  for (const line of [
    'briefgate_tool_calls_total{gate="briefing",outcome="ok",server="db"} 1',
    'briefgate_tool_calls_total{gate="call",outcome="ok",server="db"} 2',
    'briefgate_tool_calls_total{gate="hold",outcome="stopped",server="db"} 1',
    'briefgate_tool_calls_total{gate="call",outcome="error",server=""} 1',
    'briefgate_request_duration_seconds_bucket{method="tools/call",outcome="ok",le="+Inf"} 3',
    'briefgate_request_duration_seconds_count{method="_OTHER",outcome="ok"} 1',
    'briefgate_http_responses_total{status="401"} 1',
    "briefgate_rules 2",
  ]) {
    assert.ok(raw.split("\n").includes(line), `${line} is not in\n${raw}`);
  }
  assert.doesNotMatch(raw, /made-up|ann/);
});

test("a call is a span between the client's and the server's, and the log is JSON", async (t) => {
  const [server, spans] = [await upstream(t), []];
  const collector = await listen(t, async (request, response) => {
    const { resourceSpans } = await json(request);
    if (request.headers["x-key"] === CANARY) spans.push(...resourceSpans[0].scopeSpans[0].spans);
    response.end("{}");
  });
  const telemetry = `[telemetry]\njson_logs = true\ntraces_url = "${collector.origin}/v1/traces"\nheaders = { x-key = "\${KEY}" }\n`;
  const at = await gateway(t, server.entry() + telemetry + tokens({ ann: [] }), { env: { KEY: CANARY } });
  const [ann, trace, parent] = [as("ann", at), "ab".repeat(16), "cd".repeat(8)];
  const call = (name, flags) => {
    const _meta = { traceparent: `00-${trace}-${parent}-${flags}`, tracestate: "a=b" };
    return ann.request("tools/call", { name, arguments: { note: CANARY }, _meta });
  };
  await call("db__read", "01");
  await call("db__read", "00");
  await call("db__drop", "01");
  await (await ann.initialize()).send({ body: { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "db__read" } } });
  assert.equal(await at.stop("SIGTERM"), 0);

  assert.deepEqual(spans.map(({ name }) => name), ["tools/call db__read", "tools/call db__drop", "initialize", "tools/call db__read"]);
  const [read, held, , root] = spans;
  assert.deepEqual([read.traceId, read.parentSpanId, read.kind, held.status.code], [trace, parent, 2, 2]);
  assert.deepEqual(Object.fromEntries(read.attributes.map(({ key, value }) => [key, value.stringValue])), {
    "mcp.method.name": "tools/call",
    "mcp.protocol.version": "2026-07-28",
    "jsonrpc.request.id": "1",
    "network.transport": "tcp",
    "network.protocol.name": "http",
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "db__read",
    "user.id": "token:ann",
    "briefgate.server": "db",
    "briefgate.gate": "briefing",
  });
  assert.deepEqual(server.calls.map(({ _meta }) => [_meta.traceparent, _meta.tracestate]), [
    [`00-${trace}-${read.spanId}-01`, "a=b"],
    [`00-${trace}-${parent}-00`, "a=b"],
    [`00-${root.traceId}-${root.spanId}-01`, undefined],
  ]);
  assert.ok(!JSON.stringify(spans).includes(CANARY));
  for (const line of at.lines) assert.deepEqual(Object.keys(JSON.parse(line)), ["time", "level", "message"]);
});

test("a password in the collector's URL may come from a variable, whatever is in it", async (t) => {
  const [heard, PASSWORD] = [[], `ab/cd+ef=#${CANARY}`];
  const { origin } = await listen(t, ({ headers }, response) => {
    heard.push(headers.authorization);
    response.end("{}");
  });
  const telemetry = `[telemetry]\ntraces_url = "${origin.replace("//", "//me:${PASSWORD}@")}/v1/traces"\n`;
  const at = await gateway(t, (await upstream(t)).entry() + telemetry, { env: { PASSWORD } });
  await new Caller(at).call("db__read");
  await at.stop("SIGTERM");
  assert.deepEqual(heard, [`Basic ${btoa(`me:${PASSWORD}`)}`]);
});

test("SIGTERM takes no more calls, and lets those in flight end", async (t) => {
  const server = await upstream(t);
  const at = await gateway(t, `${server.entry()}[limits]\ndrain = "1h"\n`);
  const legacy = await new Caller(at).initialize();
  const stream = await fetch(`${at.origin}/mcp`, { headers: { "mcp-session-id": legacy.session } });
  const calls = [await inFlight(server, new Caller(at)), await inFlight(server, legacy)];
  at.child.kill("SIGTERM");
  await at.said(/draining/);
  await assert.rejects(send(`${at.origin}/readyz`), { code: "ECONNREFUSED" });
  await stream.text();
  for (const { release, answer } of calls) {
    release();
    assert.ok((await answer).includes(ALWAYS));
  }
  assert.deepEqual(await at.exited, [0, null]);
});

test("a call that outlasts the drain gets an error", async (t) => {
  const server = await upstream(t);
  const at = await gateway(t, `${server.entry()}[limits]\ndrain = "50ms"\n`);
  const { answer } = await inFlight(server, new Caller(at));
  assert.equal(await at.stop("SIGTERM"), 0);
  assert.match(await answer, /shutting down/);
});

test("a reload drops no call, no session and no conversation", async (t) => {
  const [before, after] = [await upstream(t), await upstream(t)];
  const at = await gateway(t, before.entry() + tokens({ ann: [], bob: [] }));
  const callers = [as("ann", at, "one"), await as("ann", at).initialize()];
  for (const caller of callers) await caller.call("db__read");

  assert.match(await at.reload(before.entry() + tokens({ ann: [] })), /reloaded/);
  assert.equal((await as("bob", at).request("tools/list")).status, 401);
  const calls = [await inFlight(before, callers[0]), await inFlight(before, callers[1])];
  assert.equal(before.greetings, 1, "a change of tokens starts no server again");

  assert.match(await at.reload(after.entry() + tokens({ ann: [] })), /reloaded/);
  assert.equal(await callers[0].call("db__read"), "ran");
  for (const { release, answer } of calls) {
    release();
    assert.equal(await answer, "ran");
  }
  assert.equal(await callers[1].call("db__read"), "ran");
  assert.equal(after.ran("read"), 2);

  for (const [config, reason] of [["[servers.db", /invalid TOML/], [before.entry(), /`auth` needs a restart/]]) {
    assert.match(await at.reload(config), reason);
    assert.equal(await callers[0].call("db__read"), "ran");
  }
  assert.equal(after.ran("read"), 4);
});

test("after a reload a client hears of the new tools, and the old servers end", async (t) => {
  const config = (name) => `${entry(name, reference("everything"))}shared = true\n`;
  const at = await gateway(t, config("old"));
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${at.origin}/mcp`)));
  t.after(() => client.close());
  const has = async (name) => (await client.listTools()).tools.some((tool) => tool.name === name);
  await until(() => has("old__echo"));
  const children = () => execFileSync("ps", ["-A", "-o", "ppid=,pid="], { encoding: "utf8" }).match(new RegExp(`^ *${at.child.pid} .*`, "gm")) ?? [];
  const [old, changed] = [children(), next(client, ToolListChangedNotificationSchema)];
  await at.reload(config("new"));
  await changed;
  await until(() => has("new__echo"));
  assert.ok(old.length > 0);
  await until(() => !children().some((child) => old.includes(child)));
});
