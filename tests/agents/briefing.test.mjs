// What the model is sent when it calls a real server's tools through briefgate, with no hook.

import assert from "node:assert/strict";

import { SERVERS, startAgent, testEach } from "./agent.mjs";

const RULE = "An invoice never leaves the billing folder.";
const INVOICE = Array.from({ length: 200 }, (_, line) => `Item ${line} costs ${line} €.`).join(" ");
const FILES = {
  ".briefgate/rules/invoices.md": `---\ndescription: Handling invoices\nkeywords: [invoice]\n---\n${RULE}`,
  ".briefgate/rules/kubernetes.md": "Drain a node before you restart it.",
  "billing/invoice.txt": INVOICE,
};

/** Nearly the whole default budget. */
const LONG_RULE = Array.from({ length: 240 }, (_, step) => `Step ${step} comes in its turn.`).join(" ");
const WITH_LONG_RULE = { "briefgate.toml": SERVERS.everything, ".briefgate/rules/long.md": `---\nalways: true\n---\n${LONG_RULE}` };

/** These show the model a result's `structuredContent` and drop its text. Copilot CLI shows both, and the others only the text. */
const SHOWS_STRUCTURE = new Set(["codex", "claude"]);

const project = (servers) => ({ ...FILES, "briefgate.toml": servers });

/** A tool's result, without what the client puts around it. */
const unwrapped = (sent) => sent.replace(/^Wall time: .*\nOutput:\n|^<untrusted_context>\n|\n<\/untrusted_context>$/g, "");

function assertBriefing(briefing) {
  assert.match(briefing, /^\[briefgate\] \w{8} /);
  assert.ok(briefing.includes(RULE), briefing);
  assert.doesNotMatch(briefing, /Drain a node/);
}

function assertBriefedText(sent, result) {
  const [briefing, ...rest] = unwrapped(sent).split("\n\n---\n\n");
  assertBriefing(briefing);
  assert.deepEqual(rest, [result]);
}

testEach("a plain tool's first result comes whole after the briefing, and its second alone", async (t, client) => {
  const agent = await startAgent(t, client, { files: project(SERVERS.everything) });
  const call = client.tool("everything__echo", { message: `invoice: ${INVOICE}` });
  const result = `Echo: invoice: ${INVOICE}`;

  assertBriefedText(await agent.call(call), result);
  assert.equal(unwrapped(await agent.call(call)), result);
});

testEach("a structured tool's first result comes whole with the briefing, and its second alone", async (t, client) => {
  const agent = await startAgent(t, client, { files: project(SERVERS.files) });
  const call = client.tool("files__read_text_file", { path: agent.path("billing/invoice.txt") });
  const [first, second] = [await agent.call(call), await agent.call(call)];

  if (SHOWS_STRUCTURE.has(client.name)) {
    const { briefing, ...result } = JSON.parse(unwrapped(first));
    assertBriefing(briefing);
    assert.deepEqual(result, { content: INVOICE });
    assert.deepEqual(JSON.parse(unwrapped(second)), { content: INVOICE });
  } else if (client.name === "copilot") {
    assertBriefedText(first.slice(0, first.indexOf('\n\n{"briefing"')), INVOICE);
    assert.equal(second, `${INVOICE}\n\n${JSON.stringify({ content: INVOICE })}`);
  } else {
    assertBriefedText(first, INVOICE);
    assert.equal(unwrapped(second), INVOICE);
  }
});

async function assertLongRuleArrives(t, client, options) {
  const agent = await startAgent(t, client, { files: WITH_LONG_RULE, ...options });
  // Copilot CLI shows no long result at all.
  const message = "Net 30. ".repeat(client.name === "copilot" ? 250 : 4000).trim();
  const sent = await agent.call(client.tool("everything__echo", { message }));
  assert.ok(sent.includes(LONG_RULE) && sent.includes(message), `only ${sent.length} characters came`);
}

testEach("a long rule arrives whole beside a long result", assertLongRuleArrives);

testEach(
  "tool_output_token_limit keeps a long rule whole for a model that it does not know",
  (t, client) => assertLongRuleArrives(t, client, { model: "scripted" }),
  ["codex"],
);

testEach("a rule that a huge result leaves no room for comes with the next call", async (t, client) => {
  const agent = await startAgent(t, client, { files: WITH_LONG_RULE });
  await agent.call(client.tool("everything__echo", { message: "Net 30. ".repeat(16_000) }));
  assert.ok((await agent.call(client.tool("everything__echo", { message: "Net 30." }))).includes(LONG_RULE));
});

testEach("a rule is not lost with a result that passes the client's limit only by being shown twice", async (t, client) => {
  const agent = await startAgent(t, client, { files: { ...WITH_LONG_RULE, "briefgate.toml": SERVERS.files, long: "x".repeat(9000), short: "x".repeat(2000) } });
  for (const name of ["long", "short"]) await agent.call(client.tool("files__read_text_file", { path: agent.path(name) }));
  assert.ok(agent.request.whole.includes(LONG_RULE));
}, ["copilot"]);

testEach("speaks the revision that docs/clients.md gives for it", async (t, client) => {
  const agent = await startAgent(t, client, { files: project(SERVERS.everything), isTapped: true });
  assertBriefedText(await agent.call(client.tool("everything__echo", { message: "invoice" })), "Echo: invoice");

  const sent = (method) => agent.tapped().find((message) => message.method === method)?.params;
  const revisions = {
    ofSession: sent("initialize")?.protocolVersion,
    ofCall: sent("tools/call")._meta["io.modelcontextprotocol/protocolVersion"],
  };
  const hasNoSession = ["codex", "claude", "copilot"].includes(client.name);
  assert.deepEqual(revisions, hasNoSession ? { ofSession: undefined, ofCall: "2026-07-28" } : { ofSession: "2025-11-25", ofCall: undefined });
});

testEach(
  "the filesystem server, given no folder, gets the client's roots",
  async (t, client) => {
    const agent = await startAgent(t, client, { files: project(SERVERS.filesByRoots) });
    // The server takes the roots in on its own time, and says nothing when it has.
    let sent = "";
    for (let tries = 0; tries < 20 && !sent.includes(agent.root); tries++) {
      sent = await agent.call(client.tool("files__list_allowed_directories", {}));
    }
    assert.ok(sent.includes(`Allowed directories:\\n${agent.root}"`), sent);
  },
  ["claude"],
);

testEach(
  "a script gets its results untouched, and the rule is still to be had",
  async (t, client) => {
    const agent = await startAgent(t, client, { files: project(SERVERS.everything), isScripted: true });
    const offered = agent.request.tools.map((tool) => tool.name);
    assert.ok(offered.includes("exec") && !offered.includes("everything__echo"), `${offered}`);

    const printed = await agent.call(client.toolFromScript("everything__echo", { message: "invoice" }));
    assert.deepEqual(JSON.parse(printed.split("\n").at(-1)).content, [{ type: "text", text: "Echo: invoice" }]);
    assert.doesNotMatch(printed, /briefgate\]/);

    const session = await agent.call(client.toolFromScript("begin_session", { task: "File an invoice" }));
    assert.ok(session.includes(RULE), session);
  },
  ["codex"],
);

testEach(
  "omit_tools_from offers the gateway's tools directly, beside code mode",
  async (t, client) => {
    const agent = await startAgent(t, client, { files: project(SERVERS.everything) });
    const offered = agent.request.tools.map((tool) => tool.name);
    assert.ok(offered.includes("exec") && offered.includes("everything__echo"), `${offered}`);
  },
  ["codex"],
);
