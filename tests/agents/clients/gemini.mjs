// Gemini CLI, run once for each prompt, with no terminal. It refuses what it would have asked the user about.

import { once } from "node:events";
import { createInterface } from "node:readline";

import { MODEL_URL } from "../isolate.mjs";
import { GENERATE_CONTENT } from "../model.mjs";
import { installed } from "./shared.mjs";

/** Runs the command for each line of its input, and prints a line when each run has ended. An empty line ends the session. */
const EACH_PROMPT = `
while read -r prompt; do
  if [ -z "$prompt" ]; then resume=; continue; fi
  "$0" "$@" $resume --prompt="$prompt" </dev/null >&2
  resume=--resume=latest
  echo
done`;

export default {
  name: "gemini",
  format: GENERATE_CONTENT,
  command: ({ isCautious }) => [
    "sh",
    "-ec",
    EACH_PROMPT,
    installed(".bin/gemini"),
    "--model=gemini-2.5-pro",
    // With no command allowed, it would not offer the shell at all.
    isCautious ? "--allowed-tools=run_shell_command(ls)" : "--approval-mode=yolo",
  ],
  env: { GOOGLE_GEMINI_BASE_URL: MODEL_URL, GEMINI_API_KEY: "made-up", GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_CLI_NO_RELAUNCH: "true" },
  home: () => ({
    ".gemini/settings.json": { security: { auth: { selectedType: "gemini-api-key" } }, privacy: { usageStatisticsEnabled: false } },
  }),
  project: () => ({ ".gemini/settings.json": { mcpServers: { briefgate: { command: "briefgate", args: ["serve"] } } } }),
  withoutBriefgate: ([command, ...args]) => ({ ".gemini/settings.json": { mcpServers: { files: { command, args } } } }),

  tool: (name, input, server = "briefgate") => ({ name: `mcp_${server}_${name}`, input }),
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  inOrder: { wait_for_previous: true },
  shellIn: (dir_path, command) => ({ name: "run_shell_command", input: { command, dir_path } }),
  inBackground: (command) => ({ name: "run_shell_command", input: { command, is_background: true } }),
  read: (file_path) => ({ name: "read_file", input: { file_path } }),
  write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),

  async delegate(agent, work) {
    await agent.call({ name: "invoke_agent", input: { agent_name: "generalist", prompt: "Help." } });
    await work();
    await agent.call({ name: "complete_task", input: { result: { response: "Done." } } });
  },
  // When the model reports a full context, it has the earlier prompts summed up, and then the summary checked.
  async compact(agent) {
    await agent.call(this.shell("seq 3000"));
    await agent.finish();
    await agent.prompt();
    agent.request.answer({ calls: [this.shell("true")], tokens: 900_000 });
    await agent.listen();
    await agent.say("A summary.");
    await agent.say("A summary.");
  },

  async attend(child) {
    const ends = createInterface({ input: child.stdout });
    const say = (prompt) => {
      child.stdin.write(`${prompt}\n`);
      return once(ends, "line");
    };
    return { say, clear: () => child.stdin.write("\n") };
  },
};
