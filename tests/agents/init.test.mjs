// The config that `briefgate init` writes, in the clients that are to read it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { startAgent, testEach } from "./agent.mjs";

const FILES = {
  ".briefgate/rules/invoices.md": '---\npaths: ["billing/**"]\n---\nAn invoice never leaves the billing folder.',
  ".briefgate/rules/migrations.md": '---\npaths: ["migrations/**"]\naction: hold\n---\nTake a snapshot first.',
  "billing/invoice.txt": "Total: 12",
  "migrations/0.sql": "",
};

testEach("after init, the client's server is briefed and its shell is held", async (t, client) => {
  const agent = await startAgent(t, client, { files: FILES, isAdopted: true });
  agent.user.agrees = true;

  const read = await agent.call(client.tool("files__read_text_file", { path: agent.path("billing/invoice.txt") }));
  assert.match(read, /An invoice never leaves[^]*Total: 12/);
  assert.doesNotMatch(await agent.call(client.shell("cat billing/invoice.txt")), /An invoice never leaves/);

  assert.match(await agent.call(client.shell("touch migrations/1.sql")), /Take a snapshot first/);
  assert.ok(!agent.has("migrations/1.sql"));
  await agent.call(client.shell("touch migrations/1.sql"));
  assert.ok(agent.has("migrations/1.sql"));
});

/** opencode shows a notice only in its terminal interface, so a second plugin writes each one down. */
const NOTICES = `import { appendFileSync } from "node:fs";
export const Notices = async ({ directory }) => ({
  event: async ({ event }) => event.type === "tui.toast.show" && appendFileSync(directory + "/notices", event.properties.message + "\\n"),
});`;

testEach("a teammate without briefgate can work, and is told once how to install it", async (t, client) => {
  const files = { ...FILES, notices: "", ...(client.name === "opencode" && { ".opencode/plugins/notices.js": NOTICES }) };
  const agent = await startAgent(t, client, { files, isAdopted: true, isUninstalled: true });
  agent.user.agrees = true;
  const told = () => agent.printed() + readFileSync(agent.path("notices"), "utf8");

  await agent.call(client.shell("touch migrations/1.sql"));
  assert.ok(agent.has("migrations/1.sql"));
  assert.match(told(), /briefgate is not installed.*cargo install/);

  const atStart = told().length;
  // This is more than a pipe holds, and the hook ends without reading it.
  await agent.call(client.write(agent.path("large.txt"), "x".repeat(300_000)));
  assert.ok(agent.has("large.txt"));
  assert.doesNotMatch(told().slice(atStart), /not installed|not found|EPIPE|[Bb]roken pipe|hook.{0,40}(error|failed)|"status":"failed"/i);
});
