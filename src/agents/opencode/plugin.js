// briefgate's hook for opencode: the project's rules for opencode's built-in tools.
// It belongs in .opencode/plugins/, and runs `briefgate hook opencode` for each call.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";

const COMMAND = ["briefgate", "hook", "opencode"];
const NOT_INSTALLED =
  "briefgate is not installed, so the rules and MCP servers of this project are off. " +
  "To install it, run this in a checkout of briefgate: cargo install --locked --path .";

/**
 * The hook's answer. If the hook fails, the answer is a warning, and the work goes on.
 * Where briefgate is not installed, only the start of a session gets that warning.
 * @param {string} cwd
 * @param {{hook_event_name: string, [field: string]: unknown}} event
 * @returns {Promise<{decision?: string, reason?: string, systemMessage?: string, hookSpecificOutput?: {additionalContext?: string}}>}
 */
function hook(cwd, event) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { cwd });
    /** @param {string} reason */
    const failed = (reason) => resolve({ systemMessage: `briefgate: the hook failed, so no rules apply: ${reason}` });
    const printed = { stdout: "", stderr: "" };
    for (const name of /** @type {const} */ (["stdout", "stderr"])) {
      child[name].setEncoding("utf8").on("data", (text) => (printed[name] += text));
    }
    child.on("error", (/** @type {NodeJS.ErrnoException} */ error) => {
      if (error.code !== "ENOENT") return failed(error.message);
      resolve(event.hook_event_name === "session.created" ? { systemMessage: NOT_INSTALLED } : {});
    });
    child.on("close", (code) => {
      if (code !== 0) return failed(printed.stderr);
      try {
        resolve(JSON.parse(printed.stdout || "{}"));
      } catch (error) {
        failed(String(error));
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify({ cwd, ...event }));
  });
}

/** @typedef {{content?: {type: string, text?: string}[], isError?: boolean}} Served */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Briefgate = async ({ client, directory }) => {
  /**
   * For each session that is at work, a name for the model's latest response. A hold lasts until the next.
   * @type {Map<string, string>}
   */
  const responses = new Map();
  /**
   * For each such session, the sentence that tells its model who we are.
   * @type {Map<string, Promise<string | undefined>>}
   */
  const introductions = new Map();
  /**
   * For each such session, that of the agent at the top. Work that a subagent does counts for that.
   * @type {Map<string, string>}
   */
  const mainSessions = new Map();
  /**
   * opencode does not wait for an event's handler, so the next call has to.
   * @type {Promise<unknown> | undefined}
   */
  let forgetting;

  /**
   * @param {string} id
   * @returns {Promise<string>}
   */
  const mainSession = async (id) => {
    const known = mainSessions.get(id);
    if (known) return known;
    const parent = (await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID;
    const main = parent ? await mainSession(parent) : id;
    mainSessions.set(id, main);
    return main;
  };
  /**
   * @param {string} name
   * @param {{sessionID: string, tool?: string, callID?: string}} call
   * @param {Record<string, unknown>} [more]
   */
  const run = async (name, { sessionID, tool, callID }, more) => {
    // This comes first, or the run that forgets would wait for itself.
    await forgetting;
    const sessions = { session_id: sessionID, main_session_id: await mainSession(sessionID) };
    const ids = { ...sessions, response_id: responses.get(sessionID), tool_use_id: callID };
    const answer = await hook(directory, { hook_event_name: name, ...ids, tool_name: tool, ...more });
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {});
    }
    return answer;
  };
  /** @param {string} sessionID */
  const introduction = (sessionID) => {
    const asked =
      introductions.get(sessionID) ??
      run("chat.system", { sessionID }).then((answer) => answer.hookSpecificOutput?.additionalContext);
    introductions.set(sessionID, asked);
    return asked;
  };
  return {
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = sessionID && (await introduction(sessionID));
      if (text) system.push(text);
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part] : []));
      await introduction(sessionID);
      const answer = await run("chat.message", { sessionID }, { prompt: typed.map(({ text }) => text).join("\n") });
      const text = answer.hookSpecificOutput?.additionalContext;
      // Parts are shown in the order of their ids.
      const id = `${parts.at(-1)?.id}-briefgate`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "chat.params": async ({ sessionID, agent }) => {
      // The title is asked for on the side, at any moment.
      if (agent !== "title") responses.set(sessionID, randomUUID());
    },
    "tool.execute.before": async (input, { args }) => {
      const { decision, reason } = await run("tool.execute.before", input, { tool_input: args });
      if (decision === "deny") throw new Error(reason);
    },
    "tool.execute.after": async (input, result) => {
      // A server's result comes as the server gave it, with `content` in place of `output`.
      const { output, metadata, content, isError } = /** @type {typeof result & Served} */ (result ?? {});
      const tool_response = { output, content, isError, exit_code: metadata?.exit };
      const answer = await run("tool.execute.after", input, { tool_input: input.args, tool_response });
      const briefing = answer.hookSpecificOutput?.additionalContext;
      if (briefing && typeof output === "string") result.output = `${briefing}\n\n---\n\n${output}`;
      else if (briefing) content?.unshift({ type: "text", text: briefing });
    },
    event: async ({ event }) => {
      if (event.type === "session.created" && !event.properties.info.parentID) {
        await run(event.type, { sessionID: event.properties.info.id });
      }
      if (event.type === "session.compacted") forgetting = run(event.type, event.properties);
      if (event.type === "session.idle") {
        for (const known of [responses, mainSessions]) known.delete(event.properties.sessionID);
      }
      if (event.type === "session.idle" || event.type === "session.compacted") {
        introductions.delete(event.properties.sessionID);
      }
      await forgetting;
    },
  };
};
