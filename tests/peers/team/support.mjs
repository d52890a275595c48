// A team's gateway, its callers, and a server behind it that keeps count of what ran.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json, text } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";

import { briefgate, project } from "../support.mjs";

/** In every token and password. No log, answer or stored file may have it. */
export const CANARY = "c4n4ry";
export const ALWAYS = "Always wear a helmet.";
export const HOLD = "Take a snapshot first.";
export const RULES = {
  helmet: `---\nalways: true\n---\n${ALWAYS}`,
  snapshot: `---\ntools: [drop]\naction: hold\n---\n${HOLD}`,
};
const MODERN = "2026-07-28";
const TASKS = { "io.modelcontextprotocol/tasks": {} };

export const tokenOf = (name) => `${name}-${CANARY}`;
export const receiptIn = (answer) => /briefing: "(bg\w+)"/.exec(answer)[1];

/** The config's lines for static tokens, from each name to its groups. */
export function tokens(groups) {
  const entry = ([name, own]) => {
    const hash = createHash("sha256").update(tokenOf(name)).digest("hex");
    return `${name} = { sha256 = "${hash}", groups = ${JSON.stringify(own)} }\n`;
  };
  return `[http.auth.tokens]\n${Object.entries(groups).map(entry).join("")}`;
}

/** Tries until `probe` gives something true, for what announces itself in no other way. */
export async function until(probe) {
  const deadline = Date.now() + 30_000;
  for (;;) {
    const value = await Promise.resolve().then(probe).catch(() => false);
    if (value) return value;
    assert.ok(Date.now() < deadline, `it never came to pass: ${probe}`);
    await pause(10);
  }
}

/** A server on a free port, and its origin. */
export async function listen(t, handler) {
  // Closing an idle socket could cross with a call on it, which the gateway must not repeat.
  const server = createServer({ keepAliveTimeout: 0 }, handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return { server, origin: `http://127.0.0.1:${server.address().port}` };
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A process that is killed when the test ends. `said` waits for a line of its output. */
export function run(t, [command, ...args], options) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const [lines, exited] = [[], once(child, "exit")];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", (line) => lines.push(line));
  const stop = async (signal = "SIGKILL") => {
    child.kill(signal);
    return (await exited)[0];
  };
  t.after(async () => {
    await stop();
    if (!t.passed) t.diagnostic(`${command} wrote:\n${lines.join("\n")}`);
  });
  const said = (pattern, times = 1) => until(() => lines.filter((line) => pattern.test(line))[times - 1]);
  return { child, lines, exited, stop, said };
}

/**
 * A modern server. Its tool `slow` answers when the function that comes with the event `slow` is called.
 * A call with the argument `fails` gets an error as its result.
 */
export async function upstream(t) {
  const own = Object.assign(new EventEmitter(), { calls: [], greetings: 0 });
  const tools = ["read", "drop", "purge", "slow", "task"].map((name) => ({ name, inputSchema: { type: "object" } }));
  const answer = async ({ method, params }, headers) => {
    if (method === "server/discover") {
      own.greetings += 1;
      return { supportedVersions: [MODERN], capabilities: { tools: {}, extensions: TASKS } };
    }
    if (method === "tools/list") return { tools };
    own.calls.push({ method, ...params, headers });
    if (method === "tasks/get") return { taskId: params.taskId, status: "working" };
    if (params.name === "task") return { resultType: "task", taskId: "t1", status: "working" };
    if (params.name === "slow") await new Promise((resolve) => own.emit("slow", resolve));
    if (params.arguments?.fails) return { content: [{ type: "text", text: "failed" }], isError: true };
    return { content: [{ type: "text", text: "ran" }] };
  };
  const { origin } = await listen(t, async (incoming, outgoing) => {
    const message = await json(incoming).catch(() => ({}));
    if (incoming.headers["mcp-protocol-version"] !== MODERN) return outgoing.writeHead(400).end();
    const result = { resultType: "complete", ...(await answer(message, incoming.headers)) };
    outgoing.writeHead(200, { "content-type": "application/json" });
    outgoing.end(JSON.stringify({ jsonrpc: "2.0", id: message.id, result }));
  });
  own.entry = (name = "db") => `[servers.${name}]\nurl = "${origin}/mcp"\nshared = true\n`;
  own.ran = (tool) => own.calls.filter(({ name }) => name === tool).length;
  return own;
}

/** `briefgate serve --http`, in a project and a home of its own. */
export async function gateway(t, config, { rules = RULES, address = "127.0.0.1:0", env } = {}) {
  const files = Object.entries(rules).map(([name, body]) => [`.briefgate/rules/${name}.md`, body]);
  const removals = [];
  const root = project({ after: (remove) => removals.push(remove) }, { "briefgate.toml": config, ...Object.fromEntries(files) });
  const home = join(root, "home");
  const options = { cwd: root, env: { PATH: process.env.PATH, BRIEFGATE_HOME: home, ...env } };
  const own = run(t, briefgate("serve", "--http", address), options);
  t.after(() => {
    const kept = readdirSync(root, { recursive: true, withFileTypes: true }).filter((file) => file.isFile() && file.parentPath.startsWith(home));
    const written = [...own.lines, ...kept.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"))];
    removals.forEach((remove) => remove());
    assert.ok(!written.join().includes(CANARY), "a secret was logged or stored");
  });
  const port = Number(/:(\d+)\/mcp/.exec(await own.said(/listening on/))[1]);
  const reload = (next) => {
    const outcome = /reloaded the config|the config stays/;
    writeFileSync(join(root, "briefgate.toml"), next);
    const heard = own.said(outcome, own.lines.filter((line) => outcome.test(line)).length + 1);
    own.child.kill("SIGHUP");
    return heard;
  };
  return { ...own, options, port, origin: `http://127.0.0.1:${port}`, reload };
}

/** One exchange. `message` is the body, or the last message of an event stream. */
export async function send(url, { body, method = body ? "POST" : "GET", headers, agent = false } = {}) {
  const usual = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  const outgoing = request(url, { method, agent, headers: { ...usual, ...headers } });
  const [response] = await once(outgoing.end(body && JSON.stringify(body)), "response");
  const raw = await text(response);
  assert.ok(!raw.includes(CANARY), raw);
  const last = raw.split("\n").findLast((line) => /^(data: )?\{/.test(line));
  const message = last && JSON.parse(last.replace(/^data: /, ""));
  return { status: response.statusCode, headers: response.headers, raw, message };
}

/** A client of `at`: a modern one, or after `initialize` a legacy one. */
export class Caller {
  constructor(at, { token, conversation, session, agent } = {}) {
    Object.assign(this, { at, token, conversation, session, agent });
  }

  /** The same caller with some things changed, such as the replica that it is `at`. */
  but(changes) {
    return Object.assign(new Caller(), this, changes);
  }

  async initialize() {
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
    const { headers, raw } = await this.send({ body: { jsonrpc: "2.0", id: 0, method: "initialize", params } });
    this.session = headers["mcp-session-id"];
    assert.ok(this.session, raw);
    await this.send({ body: { jsonrpc: "2.0", method: "notifications/initialized" } });
    return this;
  }

  request(method, params = {}) {
    const meta = { ...params._meta, "briefgate/conversation": this.conversation };
    const body = { jsonrpc: "2.0", id: 1, method, params: { ...params, _meta: meta } };
    if (this.session) return this.send({ body });
    meta["io.modelcontextprotocol/protocolVersion"] = MODERN;
    meta["io.modelcontextprotocol/clientCapabilities"] = { extensions: TASKS };
    const name = params.name ?? params.uri ?? params.taskId;
    return this.send({ body, headers: { "mcp-protocol-version": MODERN, "mcp-method": method, ...(name && { "mcp-name": name }) } });
  }

  /** The stream that has no end of its own: a session's GET, or a modern client's `subscriptions/listen`. */
  async stream() {
    const method = "subscriptions/listen";
    const _meta = { "io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {} };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { notifications: { toolsListChanged: true }, _meta } });
    const usual = { authorization: `Bearer ${this.token}`, "content-type": "application/json", accept: "text/event-stream" };
    const options = this.session
      ? { headers: { ...usual, "mcp-session-id": this.session } }
      : { method: "POST", body, headers: { ...usual, "mcp-protocol-version": MODERN, "mcp-method": method } };
    const response = await fetch(`${this.at.origin}/mcp`, options);
    assert.equal(response.headers.get("content-type"), "text/event-stream");
    const stream = { isOpen: true };
    stream.ended = response.text().catch(String).then(() => (stream.isOpen = false));
    return stream;
  }

  /** The text of a call's result, or of its error. */
  async call(name, args = {}) {
    const { message, raw } = await this.request("tools/call", { name, arguments: args });
    assert.ok(message, raw);
    return message.result?.content[0].text ?? message.error.message;
  }

  async tools() {
    return (await this.request("tools/list")).message.result.tools.map(({ name }) => name);
  }

  send({ headers, ...rest }) {
    const own = { ...(this.token && { authorization: `Bearer ${this.token}` }), ...(this.session && { "mcp-session-id": this.session }) };
    return send(`${this.at.origin}/mcp`, { ...rest, agent: this.agent, headers: { ...own, ...headers } });
  }
}

export const as = (name, at, conversation) => new Caller(at, { token: tokenOf(name), conversation });
