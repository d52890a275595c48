// Starts a real client in a new project, and lets a test play its model and its user.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";

import claude from "./clients/claude.mjs";
import codex from "./clients/codex.mjs";
import copilot from "./clients/copilot.mjs";
import gemini from "./clients/gemini.mjs";
import opencode from "./clients/opencode.mjs";
import { installed } from "./clients/shared.mjs";
import { isolated } from "./isolate.mjs";
import { scriptedModel } from "./model.mjs";

const { BRIEFGATE, CLIENTS: WANTED } = process.env;
if (!BRIEFGATE) throw new Error("set BRIEFGATE to the binary, or run scripts/test-agents");

const ALL = { codex, claude, gemini, opencode, copilot };

/** The clients that this run is for. */
const CLIENTS = (WANTED ? WANTED.split(" ") : Object.keys(ALL)).map((name) => {
  if (!Object.hasOwn(ALL, name)) throw new Error(`no client is named ${name}: choose from ${Object.keys(ALL).join(", ")}`);
  return ALL[name];
});

/** Defines a test for each client of this run, or for those of them that are in `only`. */
export function testEach(name, body, only = Object.keys(ALL)) {
  for (const client of CLIENTS.filter((client) => only.includes(client.name))) {
    test(`${client.name}: ${name}`, { timeout: 180_000 }, (t) => body(t, client));
  }
}

/** The command that starts one of the reference servers. */
const server = (name, ...args) => ["node", installed(`@modelcontextprotocol/server-${name}/dist/index.js`), ...args];

/** A server's table for briefgate.toml. */
const entry = (name, [command, ...args]) => `[servers.${name}]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`;

/** One at a time: with several, a list of tools does not wait for a slow one. */
export const SERVERS = {
  files: entry("files", server("filesystem", ".")),
  filesByRoots: entry("files", server("filesystem")),
  everything: entry("everything", server("everything")),
};

function writeAll(folder, files) {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** Where a JSON file is there already, it keeps its other keys. */
function addAll(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    const file = join(folder, path);
    writeAll(folder, { [path]: existsSync(file) ? { ...JSON.parse(readFileSync(file, "utf8")), ...content } : content });
  }
}

function commitAll(cwd) {
  for (const line of ["init --quiet", "add --all", "commit --quiet --message=First"]) {
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...line.split(" ")], { cwd });
  }
}

/** Puts `briefgate` in `bin`. With a `tap`, what the client sends to the gateway is copied to that file. */
function install(bin, tap) {
  mkdirSync(bin);
  if (!tap) return symlinkSync(resolve(BRIEFGATE), join(bin, "briefgate"));
  const quoted = (path) => `'${path.replaceAll("'", "'\\''")}'`;
  writeFileSync(join(bin, "briefgate"), `#!/bin/sh\ntee -a ${quoted(tap)} | ${quoted(resolve(BRIEFGATE))} "$@"\n`, { mode: 0o755 });
}

/** The person at the client, who answers every question alike until the test changes their mind. */
class User {
  agrees = false;
  questions = [];

  approves(question) {
    this.questions.push(question);
    return this.agrees;
  }

  fillIn(question, { properties = {} } = {}) {
    const content = Object.fromEntries(Object.keys(properties).map((key) => [key, true]));
    return this.approves(question) ? { action: "accept", content } : { action: "decline" };
  }
}

/**
 * Resolves when the client has sent its first request to the model. Options:
 *   files       the project's files, briefgate.toml among them
 *   hasHook     `briefgate init` installs the hook too
 *   hasNoGateway   the client has no server, not even ours
 *   hasOwnServer   with that, it has the filesystem server, added after `init`
 *   isAdopted   the client has the filesystem server, and `briefgate init` does all the rest
 *   isUninstalled  the user lacks briefgate, and has what a teammate's `init` wrote
 *   isCommitted the project is a git repository
 *   isCautious  the client asks before it runs a command or edits a file
 *   isAttended  opencode takes more than one prompt, as the others always do
 *   isTapped    record what the client sends to the gateway
 *   isScripted  Codex reaches the gateway's tools from code mode
 *   model       Codex's; one that it does not know gets no code mode
 */
export async function startAgent(t, client, { files, ...options }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "briefgate-")));
  const [root, home, bin, temporary, socket, tap] = ["project", "home", "bin", "tmp", "model", "tap"].map((name) => join(folder, name));
  const setup = { ...options, root, prompt: "Go." };
  const config = options.isAdopted ? client.withoutBriefgate(server("filesystem", ".")) : client.project(setup);
  writeAll(root, { ...files, ...(!options.hasNoGateway && config) });
  if (options.isCommitted) commitAll(root);
  writeAll(home, client.home(setup));
  mkdirSync(temporary);
  install(bin, options.isTapped && tap);

  const nextRequest = await scriptedModel(t, socket, client.format);
  const env = { ...client.env, HOME: home, BRIEFGATE_HOME: join(folder, "state"), PATH: bin, TMPDIR: temporary };
  if (options.isAdopted) execFileSync("briefgate", ["init", "--yes"], { cwd: root, env, stdio: "pipe" });
  if (options.hasHook) execFileSync("briefgate", ["init", "--yes", "--client", client.name], { cwd: root, env, stdio: "pipe" });
  if (options.hasOwnServer) addAll(root, client.withoutBriefgate(server("filesystem", ".")));
  if (options.isUninstalled) rmSync(join(bin, "briefgate"));
  const child = isolated(client.command(setup), { cwd: root, env, model: socket });
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (data) => (log += data));
  const closed = once(child, "close");
  t.after(async () => {
    child.kill("SIGKILL");
    await closed;
    if (!t.passed) t.diagnostic(`${client.name} last wrote:\n${log.slice(-4000)}`);
    rmSync(folder, { recursive: true, maxRetries: 5 });
  });
  const ended = closed.then(([code]) => Promise.reject(new Error(`${client.name} ended with ${code}`)));
  ended.catch(() => {});
  const alive = (promise) => Promise.race([promise, ended]);

  const user = new User();
  const controls = await alive(client.attend(child, user, setup));
  if (!controls) child.stdin.end();
  let turn;

  const agent = {
    root,
    user,
    controls,
    /** The request that the model has yet to answer. */
    request: undefined,
    path: (path) => join(root, path),
    has: (path) => existsSync(join(root, path)),
    /** All that the client has printed. */
    printed: () => log,
    tapped: () => readFileSync(tap, "utf8").trim().split("\n").map((line) => JSON.parse(line)),

    async listen() {
      agent.request = await alive(nextRequest());
      return agent.request.new;
    },
    /** The model makes these calls in one turn. Gives all that it is sent in return. */
    call(...calls) {
      agent.request.answer({ calls });
      return agent.listen();
    },
    /** The model answers in words, and is asked again: it is a subagent, or it was summing up. */
    say(text) {
      agent.request.answer({ text });
      return agent.listen();
    },
    /** The user writes a prompt. */
    prompt() {
      turn = controls?.say(setup.prompt);
      turn?.catch(() => {});
      return agent.listen();
    },
    /** The model ends its turn. */
    finish() {
      agent.request.answer({ text: "Done." });
      return alive(turn);
    },
  };
  await agent.prompt();
  return agent;
}
