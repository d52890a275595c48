// Copilot CLI, driven through the server that its SDK uses.

import { EventEmitter, once } from "node:events";

import { MODEL_URL } from "../isolate.mjs";
import { CHAT_COMPLETIONS } from "../model.mjs";
import { compactOnRequest, installed } from "./shared.mjs";

const PROVIDER = { type: "openai", baseUrl: `${MODEL_URL}/v1` };
const EVENTS = ["PreToolUse", "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PreCompact", "Stop"];
const HOOKS = { version: 1, hooks: Object.fromEntries(EVENTS.map((event) => [event, [{ type: "command", command: "briefgate hook copilot" }]])) };

/** @type {(servers: Record<string, {command: string, args: string[]}>) => Record<string, object>} */
const config = (mcpServers) => ({ ".github/mcp.json": { mcpServers } });

export default {
  name: "copilot",
  format: CHAT_COMPLETIONS,
  command: () => [installed(`@github/copilot-linux-${process.arch}/copilot`), "--headless", "--stdio", "--no-auto-update"],
  env: {
    COPILOT_OFFLINE: "true",
    COPILOT_PROVIDER_BASE_URL: PROVIDER.baseUrl,
    COPILOT_MODEL: "scripted",
    // It unpacks its own program there, which takes seconds each time in a new home.
    XDG_CACHE_HOME: installed(".cache"),
  },
  home: ({ root }) => ({ ".copilot/config.json": { trustedFolders: [root] } }),
  project: ({ hasHook }) => ({
    ...config({ briefgate: { command: "briefgate", args: ["serve"] } }),
    ...(hasHook && { ".github/hooks/briefgate.json": HOOKS }),
  }),
  withoutBriefgate: ([command, ...args]) => config({ files: { command, args } }),

  tool: (name, input, server = "briefgate") => ({ name: `${server}-${name}`, input }),
  shell: (command) => ({ name: "bash", input: { command, description: "Run it" } }),
  read: (path) => ({ name: "view", input: { path } }),
  write: (path, file_text) => ({ name: "create", input: { path, file_text } }),

  async delegate(agent, work) {
    await agent.call({ name: "task", input: { name: "help", description: "Help", prompt: "Help.", agent_type: "general-purpose", mode: "sync" } });
    await work();
    await agent.say("Done.");
  },
  compact: compactOnRequest,

  async attend(child, user, { root, isCautious }) {
    const { events, ask } = connect(child);
    const options = { workingDirectory: root, requestPermission: true, enableConfigDiscovery: true, enableFileHooks: true };
    const { sessionId } = await ask("session.create", { ...options, model: "scripted", provider: PROVIDER, streaming: true });
    events.on("permission.requested", ({ requestId, permissionRequest }) => {
      const isAllowed = permissionRequest.kind === "mcp" || (!isCautious && permissionRequest.kind !== "hook");
      const agrees = isAllowed || user.approves(JSON.stringify(permissionRequest));
      // With no words from the user, a refusal ends the turn.
      const result = agrees ? { kind: "approve-once" } : { kind: "reject", feedback: "Not now." };
      ask("session.permissions.handlePendingPermissionRequest", { sessionId, requestId, result });
    });
    return {
      say: (prompt) => Promise.all([once(events, "session.idle"), ask("session.send", { sessionId, prompt })]),
      compact: () => ask("session.history.compact", { sessionId }),
    };
  },
};

/**
 * JSON-RPC with a `Content-Length` before each message. `events` has the session's events by their type.
 * @param {import("node:child_process").ChildProcessWithoutNullStreams} child
 * @returns {{events: EventEmitter, ask: (method: string, params: object) => Promise<any>}}
 */
function connect(child) {
  const events = new EventEmitter();
  let [unread, count] = [Buffer.alloc(0), 0];
  child.stdout.on("data", (data) => {
    unread = Buffer.concat([unread, data]);
    for (let head; (head = /^Content-Length: (\d+)\r\n\r\n/.exec(unread.toString("latin1", 0, 64))); ) {
      const end = head[0].length + Number(head[1]);
      if (unread.length < end) return;
      const { id, method, params, result, error } = JSON.parse(unread.toString("utf8", head[0].length, end));
      unread = unread.subarray(end);
       if (!method) events.emit(`answer ${id}`, result, error);
      else if (method === "session.event") events.emit(params.event.type, params.event.data);
    }
  });
  /** @type {(method: string, params: object) => Promise<any>} */
  const ask = async (method, params) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: ++count, method, params });
    child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    const [result, error] = await once(events, `answer ${count}`);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
  return { events, ask };
}
