// A project, an agent that works in it through a real gateway, and its page in a real Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

import { SDKS, briefgate, project, start } from "../peers/support.mjs";

export const PARTS = ["Conversations", "Rules", "Costs", "Playground", "Servers"];

export const rule = (keys, text) => `---\n${keys}\n---\n${text}`;

/** A project with a journal of its own. */
export function projectWith(t, files) {
  process.env.BRIEFGATE_HOME = project(t, {});
  delete process.env.CLAUDE_PROJECT_DIR;
  return project(t, files);
}

/** Tells a client's hook of a call of one of its own tools. Nothing is run. */
export function hook(root, tool_name, tool_input, { client = "claude", ...more } = {}) {
  const event = { session_id: "s", cwd: root, hook_event_name: "PreToolUse", tool_name, tool_input, ...more };
  execFileSync(briefgate()[0], ["hook", client], { cwd: root, input: JSON.stringify(event), stdio: "pipe" });
}

/** Gives the function that calls a tool through a gateway, and gives the result's first text. */
export async function agentIn(t, root, name) {
  const [command, ...args] = briefgate("serve");
  const agent = new SDKS["1.x"].Client({ name, version: "1" });
  await agent.connect(new SDKS["1.x"].Transport({ command, args, cwd: root, env: process.env, stderr: "ignore" }));
  t.after(() => agent.close());
  await agent.listTools();
  return async (tool, input) => (await agent.callTool({ name: tool, arguments: input })).content[0].text;
}

export async function pageOf(t, root) {
  const { child, died } = start(t, root, briefgate("ui"));
  const [line] = await Promise.race([once(createInterface({ input: child.stdout }), "line"), died]);
  const url = line.split(" ").at(-1);

  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  assert.ok(executablePath, "chromium must be on PATH");
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"] });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 720 }, locale: "en-GB" });
  page.setDefaultTimeout(60_000);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()));
  await page.goto(url);
  return {
    url,
    page,
    faults,
    see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    open: (name) => page.getByRole("link", { name, exact: true }).first().click(),
    /** Waits until the elements that a selector finds have exactly these texts. */
    async have(selector, texts) {
      const agree = ([own, wanted]) => JSON.stringify([...document.querySelectorAll(own)].map((node) => node.textContent)) === JSON.stringify(wanted);
      await page.waitForFunction(agree, [selector, texts]).catch(() => {});
      assert.deepEqual(await page.locator(selector).allTextContents(), texts);
    },
  };
}
