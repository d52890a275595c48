// Claude Code, driven through the JSON streams that its SDK uses.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setTimeout } from "node:timers/promises";

import { MODEL_URL } from "../isolate.mjs";
import { MESSAGES } from "../model.mjs";
import { compactOnRequest, installed, jsonLines } from "./shared.mjs";

export default {
  name: "claude",
  format: MESSAGES,
  command: ({ isCautious }) => [
    installed(`@anthropic-ai/claude-code-linux-${process.arch}/claude`),
    ..."-p --verbose --input-format stream-json --output-format stream-json".split(" "),
    ..."--permission-mode default --permission-prompt-tool stdio --allowedTools mcp__briefgate".split(" "),
    ...(isCautious ? [] : ["Bash", "Write", "Edit"]),
  ],
  env: { ANTHROPIC_BASE_URL: MODEL_URL, ANTHROPIC_API_KEY: "made-up", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
  home: () => ({}),
  project: () => ({ ".mcp.json": { mcpServers: { briefgate: { command: "briefgate", args: ["serve"] } } } }),
  withoutBriefgate: ([command, ...args]) => ({ ".mcp.json": { mcpServers: { files: { command, args } } } }),

  tool: (name, input, server = "briefgate") => ({ name: `mcp__${server}__${name}`, input }),
  shell: (command) => ({ name: "Bash", input: { command } }),
  inBackground: (command) => ({ name: "Bash", input: { command, run_in_background: true } }),
  withTimeout: (command, timeout) => ({ name: "Bash", input: { command, timeout } }),
  read: (file_path) => ({ name: "Read", input: { file_path } }),
  write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
  search: (names) => ({ name: "ToolSearch", input: { query: `select:${names}` } }),

  async delegate(agent, work) {
    await agent.call({ name: "Agent", input: { description: "Help", prompt: "Help.", run_in_background: false } });
    await work();
    await agent.say("Done.");
  },
  compact: compactOnRequest,

  async attend(child, user, { isUninstalled, hasNoGateway, hasOwnServer }) {
    const events = new EventEmitter();
    const send = jsonLines(child, (message) => {
      const { type, request, request_id } = message;
      events.emit(type, message);
      if (type !== "control_request") return;
      const response =
        request.subtype === "elicitation"
          ? user.fillIn(request.message, request.requested_schema)
          : user.approves(JSON.stringify(request))
            ? { behavior: "allow", updatedInput: request.input }
            : { behavior: "deny", message: "The user said no." };
      send({ type: "control_response", response: { subtype: "success", request_id, response } });
    });
    const say = (content) => {
      send({ type: "user", message: { role: "user", content } });
      return once(events, "result");
    };

    // It would go ahead without a slow server, and sends no event when one is ready.
    const hasServer = hasOwnServer || !(isUninstalled || hasNoGateway);
    for (let servers = []; hasServer && !servers[0]?.tools?.length; await setTimeout(50)) {
      send({ type: "control_request", request_id: randomUUID(), request: { subtype: "mcp_status" } });
      servers = (await once(events, "control_response"))[0].response.response.mcpServers;
      if (servers[0]?.status === "failed") throw new Error(`the gateway failed to start: ${servers[0].error}`);
    }
    return { say, compact: () => say("/compact"), clear: () => say("/clear") };
  },
};
