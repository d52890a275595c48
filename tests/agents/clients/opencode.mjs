// opencode, run with one prompt, or over the Agent Client Protocol where it must be able to ask the user or take more.

import { MODEL_URL } from "../isolate.mjs";
import { CHAT_COMPLETIONS } from "../model.mjs";
import { installed, jsonRpc } from "./shared.mjs";

export default {
  name: "opencode",
  format: CHAT_COMPLETIONS,
  command: ({ isCautious, isAttended, prompt }) => [
    installed(`opencode-linux-${process.arch}/bin/opencode`),
    ...(isCautious || isAttended ? ["acp"] : ["run", prompt]),
  ],
  env: { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_offline: "true" },
  home: ({ isCautious }) => ({
    ".config/opencode/opencode.json": {
      model: "scripted/scripted",
      provider: {
        scripted: {
          npm: "@ai-sdk/openai-compatible",
          options: { baseURL: `${MODEL_URL}/v1`, apiKey: "made-up" },
          models: { scripted: { limit: { context: 200_000, output: 8000 } } },
        },
      },
      agent: { title: { disable: true } },
      experimental: { continue_loop_on_deny: true },
      ...(isCautious && { permission: { bash: "ask", edit: "ask" } }),
    },
  }),
  project: () => ({ "opencode.json": { mcp: { briefgate: { type: "local", command: ["briefgate", "serve"] } } } }),
  withoutBriefgate: (command) => ({ "opencode.json": { mcp: { files: { type: "local", command } } } }),

  tool: (name, input, server = "briefgate") => ({ name: `${server}_${name}`, input }),
  shell: (command) => ({ name: "bash", input: { command } }),
  shellIn: (workdir, command) => ({ name: "bash", input: { command, workdir } }),
  withTimeout: (command, timeout) => ({ name: "bash", input: { command, timeout } }),
  read: (filePath) => ({ name: "read", input: { filePath } }),
  write: (filePath, content) => ({ name: "write", input: { filePath, content } }),

  async delegate(agent, work) {
    await agent.call({ name: "task", input: { description: "Help", prompt: "Help.", subagent_type: "general" } });
    await work();
    await agent.say("Done.");
  },
  // It asks for a summary when the model reports a full context.
  async compact(agent) {
    agent.request.answer({ calls: [this.shell("true")], tokens: 199_000 });
    await agent.listen();
    await agent.say("A summary.");
  },

  async attend(child, user, { isCautious, isAttended, root }) {
    if (!isCautious && !isAttended) return undefined;
    const { ask } = jsonRpc(child, (_method, { toolCall, options }) => {
      const kind = user.approves(JSON.stringify(toolCall)) ? "allow_once" : "reject_once";
      return { outcome: { outcome: "selected", optionId: options.find((option) => option.kind === kind).optionId } };
    });
    await ask("initialize", { protocolVersion: 1, clientCapabilities: {} });
    let sessionId;
    const clear = async () => ({ sessionId } = await ask("session/new", { cwd: root, mcpServers: [] }));
    await clear();
    return { say: (text) => ask("session/prompt", { sessionId, prompt: [{ type: "text", text }] }), clear };
  },
};
