// Each real client, in a project that `briefgate init` has set up from the client's own config.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

import { startAgent, testEach } from "./agent.mjs";
import { installed } from "./clients/shared.mjs";

const main = (server) => installed(`@modelcontextprotocol/server-${server}/dist/index.js`);
const SECRET = { API_TOKEN: "kept-secret" };
const files = { command: "node", args: [main("filesystem"), "."] };
// It is slow to start, and has a secret and a variable that is not set.
const everything = { command: "sh", args: ["-c", `sleep 4; exec node ${main("everything")}`], env: { ...SECRET, OPTIONAL: "${NOT_SET}" } };
const local = ({ command, args, env }) => ({ type: "local", command: [command, ...args], environment: env });

/** In each, `everything` may be used and `files/write_file` may not, in as general a way as the client has. */
const CONFIGS = {
  claude: {
    ".mcp.json": { mcpServers: { files, everything } },
    ".claude/settings.local.json": { permissions: { allow: ["mcp__everything", "mcp__files"], deny: ["mcp__files__write*"] } },
  },
  codex: {
    ".codex/config.toml": `[mcp_servers.files]
command = "node"
args = ${JSON.stringify(files.args)}
disabled_tools = ["write_file"]
default_tools_approval_mode = "approve"
[mcp_servers.everything]
command = "sh"
args = ${JSON.stringify(everything.args)}
env_vars = ["KUBECONFIG"]
env = { API_TOKEN = "${SECRET.API_TOKEN}" }
default_tools_approval_mode = "approve"
`,
  },
  copilot: { ".github/mcp.json": { mcpServers: { files: { ...files, tools: ["read_text_file"] }, everything: { ...everything, tools: ["*"] } } } },
  gemini: { ".gemini/settings.json": { mcpServers: { files, everything }, tools: { exclude: ["mcp_files_write_file"] } } },
  opencode: { "opencode.json": { mcp: { files: local(files), everything: local(everything) }, permission: { "files_*": "deny" } } },
};

/** The same client, with the project's files made by `init` and no tool allowed on its command line. */
function adopted(client) {
  const project = ({ root }) => {
    for (const [path, content] of Object.entries(CONFIGS[client.name])) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), typeof content === "string" ? content : JSON.stringify(content));
    }
    const binary = resolve(process.env.BRIEFGATE);
    const env = { PATH: dirname(binary), HOME: join(root, "../home") };
    assert.doesNotMatch(execFileSync(binary, ["init", "--yes"], { cwd: root, env, encoding: "utf8" }), /stays in/);
    return {};
  };
  return { ...client, project, env: { ...client.env, KUBECONFIG: "staging" }, command: (setup) => client.command(setup).filter((word) => word !== "mcp__briefgate") };
}

testEach("after init, what was allowed runs with its secret and environment, what was denied does not, and the hook is on", async (t, client) => {
  const rules = {
    ".briefgate/rules/env.md": "---\ntools: [everything/get-env]\n---\nNever print the environment.",
    ".briefgate/rules/touch.md": "---\naction: deny\nwhen: { command: touch }\n---\nNever touch a file.",
  };
  const agent = await startAgent(t, adopted(client), { files: rules, hasHook: true });
  const environment = client.name === "codex" ? "everything__get_env" : "everything__get-env";
  // Any client but Codex is told of a slow server's tools once they are there.
  if (client.name !== "codex") await agent.call(client.shell("sleep 6"));
  const result = await agent.call(client.tool(environment, {}));
  assert.match(result, /Never print the environment[^]*kept-secret/);
  assert.match(result, /KUBECONFIG\W+staging/);
  await agent.call(client.tool("files__write_file", { path: agent.path("written"), content: "x" }));
  assert.equal(agent.has("written"), false);
  assert.match(await agent.call(client.shell("touch touched")), /Never touch a file/);
  assert.deepEqual(agent.user.questions, []);
});
