// `briefgate ui` in a real Chromium, after real clients have used a gateway and the hooks.
// With SCREENSHOTS set to a folder, pictures of each part are saved there.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";

import { entry, server } from "../peers/support.mjs";
import { PARTS, agentIn, hook, pageOf, projectWith, rule } from "./scene.mjs";

const MARKUP = `<img src=x onerror="document.title='broken into'"></pre><script>document.title='broken into'</script>`;
const RULES = {
  ".briefgate/rules/migrations.md": rule('description: Editing merged migrations\nwrites: ["migrations/**"]\naction: hold', "Never edit a migration that has been merged: add a new one."),
  ".briefgate/rules/force-push.md": rule('commands: ["git push --force|-f"]\naction: deny', "Use `--force-with-lease`, so that nobody's work is lost."),
  ".briefgate/rules/publishing.md": rule('commands: ["npm publish"]\naction: ask', "A release needs a maintainer's yes."),
  ".briefgate/rules/hooks.md": rule('commands: ["git commit --no-verify"]\naction: deny\nobserve: true', "Do not skip the commit hooks."),
};

const picture = (page, name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });

test("the page shows what an agent was told and why", async (t) => {
  const broken = entry("tracker", ["sh", "-c", "echo 'Error: no workspace is configured' >&2; exit 3"]);
  const config = entry("files", server("filesystem", ".")) + broken;
  const root = projectWith(t, { "briefgate.toml": config, "migrations/0041_users.sql": "", "src/checkout.js": "", ...RULES });
  cpSync(join(import.meta.dirname, "../../examples/rules"), join(root, ".briefgate/rules"), { recursive: true, force: false });
  const call = await agentIn(t, root, "cursor");
  const { url, page, see, open, have, faults } = await pageOf(t, root);
  const entryOf = (kind) => page.locator(`.timeline > li[data-kind=${kind}]`);

  await t.test("an empty journal says what to do next", async () => {
    await see("No calls have been recorded");
    assert.match(await page.locator(".steps").innerText(), /briefgate init[^]*playground/);
    await picture(page, "empty");
  });

  await t.test("calls appear as they are made, each with its file", async () => {
    await call("files__list_directory", { path: "src" });
    const write = { path: "migrations/0041_users.sql", content: "ALTER TABLE users ADD email text;" };
    const held = await call("files__write_file", write);
    await call("files__write_file", { ...write, path: "migrations/0042_email.sql", briefing: /briefing: "(.*)"/.exec(held)[1] });
    await have(".subject", ["migrations/0042_email.sql", "migrations/0041_users.sql", "src"]);
    assert.match(await entryOf("hold").innerText(), /scope: writes matches by migrations\/\*\*/);
    await entryOf("hold").locator("summary").click();
    assert.equal(await entryOf("hold").locator("pre").textContent(), held.replace(/\nWhat matched: .*/, ""));
  });

  await t.test("an ask shows the call, and how it ended, while what is being read stays open", async () => {
    hook(root, "Read", { file_path: join(root, "src/checkout.js") });
    hook(root, "Bash", { command: "git commit --no-verify -m 'Fix the total'" });
    const publish = [root, "Bash", { command: "NPM_TOKEN=swordfish npm publish --tag next" }];
    hook(...publish, { tool_use_id: "1" });
    await see("has not said that the call ran");
    hook(...publish, { tool_use_id: "1", hook_event_name: "PostToolUse" });
    await see("A person was asked, and agreed.");
    assert.equal(await entryOf("ask").locator(".subject").innerText(), "NPM_TOKEN=[secret] npm publish --tag next");
    assert.ok(await entryOf("hold").locator("pre").isVisible());
  });

  await t.test("calls can be searched and filtered", async () => {
    hook(root, "Bash", { command: "npm test && git push --force origin main" });
    await page.getByRole("searchbox").fill("GIT");
    await have(".subject", ["npm test; git push --force", "git commit --no-verify"]);
    await page.getByLabel("Which calls").selectOption("Observed");
    await have(".subject", ["git commit --no-verify"]);
    await see("observed: it would deny");
    await page.getByRole("searchbox").fill("%");
    await see("No call matches.");
  });

  await t.test("a conversation and a call have addresses", async () => {
    await open("Conversations");
    await page.locator(".list > a", { hasText: "claude-code" }).click();
    await see(/^Conversation \w{8}$/);
    await page.reload();
    await have(".timeline .badge", ["deny", "ask", "approved", "would deny", "briefing"]);
    await page.locator(".list > a").nth(2).waitFor();
    await page.locator(".timeline > li[data-kind=deny] summary").click();
    await picture(page, "conversation");
    await entryOf("deny").locator(".when").click();
    await page.reload();
    await have(".subject", ["npm test; git push --force"]);
    await see("Use `--force-with-lease`");
  });

  await t.test("a rule can be opened, and leads back to its calls", async () => {
    await open("force-push");
    await see(/stopped 1×; \d+ B sent in all/);
    assert.match(await page.locator("article").innerText(), /git push --force\|-f[^]*nobody's work is lost/);
    await picture(page, "rule");
    await open("Calls that brought it");
    await have(".subject", ["npm test; git push --force"]);
  });

  await t.test("the rules show what each has done, and mistakes in their files", async () => {
    await open("Rules");
    const row = (name) => page.locator("tbody tr", { hasText: name }).first().innerText();
    assert.match(await row("conventions"), /briefed 2×\s+[\d.]+ k?B\s+\d\d:\d\d/);
    assert.match(await row("Do not skip"), /would deny 1×/);
    await page.getByLabel("Which rules").selectOption("Never came up");
    await see(/\d+ of \d+ rules/);
    assert.match(await row("production-flags"), /never/);
    writeFileSync(join(root, ".briefgate/rules/typo.md"), rule("when: {sql: '('}", "Text."));
    await see(".briefgate/rules/typo.md:2");
    await see("The rules' files have 1 error.");
  });

  await t.test("the costs are bytes for each rule and conversation, and stops over time", async () => {
    await open("Costs");
    await see(/has added [\d.]+ kB to 2 conversations/);
    assert.match(await page.getByRole("img").getAttribute("aria-label"), /1 denied, 1 asked about, 1 held, 1 observed only/);
    assert.match(await page.locator(".pair").innerText(), /conventions\s+[\d.]+ k?B[^]*claude-code/);
  });

  await t.test("the playground takes a shell line, an edit and any tool, by keyboard alone", async () => {
    const keys = async (...all) => {
      for (const key of all) await (/^[A-Z]/.test(key) ? page.keyboard.press(key) : page.keyboard.insertText(key));
    };
    await keys("Tab", "Enter");
    await page.locator("option[value='files/write_file']").waitFor({ state: "attached" });
    await keys("Tab", "Tab", "Tab", "Tab", "cd src && git commit --no-verify && git push -f");
    await see("The call is denied.");
    await see("observed: it would deny");
    await keys("Shift+Tab", "ArrowRight", "Tab", "migrations/0043_orders.sql", "Tab", "drop table users;");
    await see("migrations/0043_orders.sql: drop table users;");
    await see("The call is held");
    await keys("Shift+Tab", "Shift+Tab", "ArrowRight", "ArrowRight", "Tab", "files/write_file", "Tab");
    assert.deepEqual(JSON.parse(await page.getByLabel("Arguments").inputValue()), { path: "", content: "" });
    await keys("Control+A", '{"path": "migrations/0043_orders.sql"');
    await see("The arguments are not JSON");
    await keys("}");
    await see("This call did not run");
  });

  await t.test("a server that is down shows why, and its failed calls", async () => {
    await assert.rejects(call("tracker__search", {}));
    await open("Servers");
    await see("1 failed");
    const card = (name) => page.locator(".cards > li", { has: page.getByRole("heading", { name }) }).innerText();
    assert.match(await card("files"), /up[^]*Revision 2025-11-25[^]*2 calls[^]*\d+ tools/);
    assert.match(await card("tracker"), /down[^]*exit status: 3[^]*no workspace is configured[^]*1 call, 1 failed/);
  });

  await t.test("every part fits a phone and a desk, in light and in dark", async () => {
    for (const [width, colorScheme] of [[1100, "light"], [1100, "dark"], [360, "light"], [360, "dark"]]) {
      await page.setViewportSize({ width, height: 720 });
      await page.emulateMedia({ colorScheme });
      for (const part of PARTS) {
        await Promise.all([page.waitForResponse(/api\/(conversations|rules|costs|servers)/), open(part)]);
        const look = await page.evaluate(async () => {
          await new Promise(requestAnimationFrame);
          return {
            fits: document.documentElement.scrollWidth <= innerWidth,
            rowsOfTabs: new Set([...document.querySelectorAll("header a")].map((tab) => tab.offsetTop)).size,
            isLight: getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)",
          };
        });
        await picture(page, `${part}-${width}-${colorScheme}`);
        assert.deepEqual(look, { fits: true, rowsOfTabs: 1, isLight: colorScheme === "light" }, `${part} at ${width}`);
      }
    }
    assert.deepEqual(faults, []);
  });

  await t.test("the page and its data need the token and this machine's name", async () => {
    const status = async (address, headers) => (await once(get(address, { headers }), "response"))[0].resume().statusCode;
    const { origin, search } = new URL(url);
    for (const path of ["/", "/api/project", "/api/calls", "/api/conversations", "/api/costs", "/api/rule", "/api/rules", "/api/servers"]) {
      assert.deepEqual(
        [await status(origin + path), await status(`${origin}${path}?token=x`), await status(origin + path + search, { host: "rebound.example" }), await status(origin + path + search)],
        [401, 401, 403, 200],
      );
    }
  });
});

test("the page follows the config, and opens while a stop is broken", async (t) => {
  const root = projectWith(t, { ".briefgate/rules/all.md": rule("always: true", "ALWAYS"), ".briefgate/rules/no.md": rule("tools: [db/drop]\naction: dney", "No."), "more/x.md": "MORE" });
  const configure = (text) => writeFileSync(join(root, "briefgate.toml"), text);
  const { page, see, open, have } = await pageOf(t, root);
  await open("1 error");
  await see("dney");
  writeFileSync(join(root, ".briefgate/rules/no.md"), rule("tools: [db/drop]\naction: deny", "No."));
  await open("Playground");
  await page.getByLabel("Any tool").check();
  await page.getByLabel("Tool's name").fill("db/query");
  await see(/Rule: all/);

  configure(`${entry("db", ["true"])}brief = false`);
  await see("No briefing is sent while this server has brief = false");
  await have(".told", []);
  await page.getByLabel("Tool's name").fill("db/drop");
  await see("The call is denied.");
  configure("[gate]\nenabled = false");
  await see("The call runs.");
  await have(".told", []);
  configure("[gate]\nenabld = true");
  await see("The config has a mistake");
  configure('[rules]\npaths = ["more"]');
  await open("Rules");
  await open("x");
  await see("MORE");
  await have("#trouble > *", []);
});

test("a project's calls are found behind many of another's, a page at a time", async (t) => {
  const root = projectWith(t, { ".briefgate/rules/a.md": "Text." });
  hook(root, "Read", { file_path: "first" });
  const journal = new DatabaseSync(join(process.env.BRIEFGATE_HOME, "journal.sqlite3"));
  const copy = journal.prepare(`WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
    INSERT INTO entries (project, time_ms, caller, client, conversation, tool, subject, kind, outcome, duration_us, bytes, text)
    SELECT ?, time_ms, '', client, printf('c%04d', n), tool, 'file-' || n, 'call', 'ok', 0, 0, '' FROM numbers, entries WHERE id = 1`);
  copy.run(51, root);
  copy.run(25_000, "/another");
  const { page, see, open, have } = await pageOf(t, root);
  await open("Older calls");
  await have(".subject", ["file-1", "first"]);
  await open("Next");
  await see("Page 2 of 2");
  await page.locator(".list > a").last().click();
  await have(".subject", ["first"]);
  await page.evaluate(() => (location.hash = "#conversations?entry=100"));
  await see("does not have that call");

  journal.exec("DELETE FROM entries WHERE id < 52");
  journal.exec("UPDATE entries SET time_ms = time_ms + 1 WHERE id = 52");
  journal.close();
  await have(".list > a:first-child .end", ["1"]);
});

test("text from rules, servers and clients stays text", async (t) => {
  const config = entry("files", server("filesystem", ".")) + entry(`"<img src=x>"`, server("memory"));
  const root = projectWith(t, { ".briefgate/rules/<img src=x>.md": rule(`description: ${MARKUP}\nalways: true`, MARKUP), "briefgate.toml": config });
  const call = await agentIn(t, root, MARKUP);
  await call("files__list_directory", { path: MARKUP });
  await call(MARKUP, {}).catch(() => {});
  const { page, see, open, faults } = await pageOf(t, root);
  await page.locator(".timeline > li").nth(1).waitFor();
  for (const part of [...PARTS, "Rules", "<img src=x>"]) {
    await open(part);
    if (part === "Playground") await page.getByLabel("Command").fill(MARKUP);
    await see(part === "<img src=x>" ? "Calls that brought it" : "<img src=x>");
    assert.equal(await page.locator("main img, main script").count(), 0, part);
  }
  assert.deepEqual([await page.title(), faults], ["briefgate", []]);
});
