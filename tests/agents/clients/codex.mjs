// Codex, driven through the app server that its terminal and editor interfaces use.

import { once } from "node:events";

import { MODEL_URL } from "../isolate.mjs";
import { RESPONSES } from "../model.mjs";
import { compactOnRequest, installed, jsonRpc } from "./shared.mjs";

/** In code mode, the default, the model writes a script that calls the tool and prints the result. */
const fromScript = (tool, input) => ({ name: "exec", input: `text(await tools.${tool}(${JSON.stringify(input)}))` });

export default {
  name: "codex",
  format: RESPONSES,
  command: () => [installed(".bin/codex"), "app-server"],
  env: { MODEL_KEY: "made-up" },
  home: ({ root, model, hasOwnServer }) => ({
    ".codex/config.toml": `
${model ? `model = "${model}"\ntool_output_token_limit = 12000` : ""}
${hasOwnServer ? "mcp_optional_startup_grace_ms = 0" : ""}
model_provider = "scripted"
sandbox_mode = "workspace-write"
# Its sandbox would put an empty .git in /tmp, which another test's init would take for its project.
sandbox_workspace_write.exclude_slash_tmp = true
[model_providers.scripted]
name = "scripted"
base_url = "${MODEL_URL}/v1"
env_key = "MODEL_KEY"
wire_api = "responses"
[projects.${JSON.stringify(root)}]
trust_level = "trusted"`,
  }),
  project: ({ isScripted }) => ({
    ".codex/config.toml": `
mcp_optional_startup_grace_ms = 0
[mcp_servers.briefgate]
command = "briefgate"
args = ["serve"]
${isScripted ? "" : 'omit_tools_from = ["code_mode"]'}
env_vars = ["BRIEFGATE_HOME", "XDG_STATE_HOME"]
default_tools_approval_mode = "approve"`,
  }),
  withoutBriefgate: ([command, ...args]) => ({
    ".codex/config.toml": `[mcp_servers.files]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`,
  }),

  tool: (name, input, server = "briefgate") => ({ namespace: `mcp__${server}`, name, input }),
  toolFromScript: (name, input, server = "briefgate") => fromScript(`mcp__${server}__${name}`, input),
  shell: (cmd) => fromScript("exec_command", { cmd }),
  shellIn: (workdir, cmd) => fromScript("exec_command", { cmd, workdir }),
  inBackground: (cmd) => fromScript("exec_command", { cmd, yield_time_ms: 250 }),
  waitFor: (session_id) => fromScript("write_stdin", { session_id, yield_time_ms: 60_000 }),
  write: (path, text) => fromScript("apply_patch", `*** Begin Patch\n*** Add File: ${path}\n+${text}\n*** End Patch\n`),

  // The subagent runs beside its parent, so their requests come in either order.
  async delegate(agent, work) {
    await agent.call({ namespace: "collaboration", name: "spawn_agent", input: { task_name: "help", message: "Help.", fork_turns: "none" } });
    const one = agent.request;
    await agent.listen();
    const [parent, subagent] = one.new.includes("NEW_TASK") ? [agent.request, one] : [one, agent.request];
    agent.request = subagent;
    await work();
    agent.request = parent;
  },
  compact: compactOnRequest,

  async attend(child, user, { isCautious }) {
    const { events, send, ask } = jsonRpc(child, (method, params) =>
      method === "mcpServer/elicitation/request"
        ? user.fillIn(params.message, params.requestedSchema)
        : { decision: user.approves(JSON.stringify(params)) ? "accept" : "decline" },
    );
    await ask("initialize", { clientInfo: { name: "test", version: "1" } });
    send({ method: "initialized" });

    // What the user does in /hooks. Codex skips a hook until it is trusted.
    const listed = (await ask("hooks/list", {})).data[0].hooks;
    const value = Object.fromEntries(listed.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
    await ask("config/batchWrite", { edits: [{ keyPath: "hooks.state", value, mergeStrategy: "upsert" }], reloadUserConfig: true });

    let threadId;
    const start = async (sessionStartSource) => {
      const approvalPolicy = isCautious ? "untrusted" : "on-request";
      threadId = (await ask("thread/start", { sessionStartSource, approvalPolicy })).thread.id;
    };
    const turn = (method, params) => Promise.all([once(events, "turn/completed"), ask(method, { threadId, ...params })]);
    await start("startup");
    return {
      say: (text) => turn("turn/start", { input: [{ type: "text", text }] }),
      compact: () => turn("thread/compact/start"),
      clear: () => start("clear"),
    };
  },
};
