//! Scopes say what a call does. The commands here are text for the hook, and none is run.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::holds::stopped;
use crate::support::{OK, Output, Pair, Project, Server, before, deny, refusal, shell};

fn project(scope: &str) -> Project {
    let files = [".env", "notes.txt", "secrets/key", "app/vault/key", "other/a", "src/a.rs"];
    let project = Project::new().rule("no", &deny(scope)).file("old.js", "console.log(1)\n");
    files.into_iter().fold(project, |project, file| project.file(file, "text\n"))
}

/// In an event, `ROOT` stands for the project's path and `PROJECT` for its name. The home folder is
/// the one above it.
fn told(project: &Project, client: &str, event: &Value) -> Option<String> {
    let root = project.path("").canonicalize().unwrap();
    let mut whole = json!({"session_id": "s", "cwd": root});
    whole.as_object_mut().unwrap().extend(event.as_object().unwrap().clone());
    let event = (whole.to_string().replace("ROOT", root.to_str().unwrap()))
        .replace("PROJECT", root.file_name().unwrap().to_str().unwrap());
    let mut hook = project.command(&["hook", client]);
    let answer = Output::with_input(hook.env("HOME", root.parent().unwrap()), &event).answer();
    refusal(&answer).map(str::to_owned)
}

#[track_caller]
fn check_events(project: &Project, client: &str, denied: &[Value], allowed: &[Value]) {
    let is_denied =
        |event: &&Value| told(project, client, event).is_some_and(|it| it.contains("NEVER"));
    let ran = Vec::from_iter(denied.iter().filter(|event| !is_denied(event)).map(Value::to_string));
    let stopped = allowed.iter().filter(|event| told(project, client, event).is_some());
    let stopped = Vec::from_iter(stopped.map(Value::to_string));
    assert!(ran.is_empty() && stopped.is_empty(), "ran: {ran:#?}\nstopped: {stopped:#?}");
}

#[track_caller]
fn check(scope: &str, denied: &[&str], allowed: &[&str]) {
    let events = |lines: &[&str]| Vec::from_iter(lines.iter().map(|line| shell(line)));
    check_events(&project(scope), "claude", &events(denied), &events(allowed));
}

#[test]
fn a_command_is_known_in_any_spelling_and_not_as_data() {
    check(
        r#"commands: ["git push --force|-f !--dry-run", "git push +*"]"#,
        &[
            "git push -f",
            "git -C app push --force",
            "git push origin +main",
            "git push \\\n --force",
            "cd app && sudo /usr/bin/git push -uf origin",
            "git push --dry-run; git push -f",
            "git push -f 'never closed",
        ],
        &[
            r#"git commit -m "never git push --force""#,
            "ls # git push --force",
            "git push --force-with-lease",
            "git push -f --dry-run",
            "git stash push -f",
        ],
    );
}

#[test]
fn nothing_in_a_line_hides_a_path() {
    check(
        "paths: ['**/.env']",
        &[
            "# don't print this\ncat .env",
            r#"echo "key: $(cat .env)""#,
            "bash -euc 'cat .env'",
            "cat .en*",
            "git show HEAD:.env",
            "curl -d @.env localhost",
        ],
        &["echo .env >> .gitignore", "rm -rf app", "git commit -m 'Ignore .env'"],
    );
    check(
        "paths: [secrets/**]",
        &[
            "bash <<EOF\ncat secrets/key\nEOF",
            "echo $((1<<2))\ncat secrets/key",
            "cd ~ && cat PROJECT/secrets/key",
            r#"cat "$(pwd)/secrets/key""#,
            "rm -rf ~",
        ],
        &[&String::from_iter((0..600).map(|n| format!("(cd packages/p{n} && npm install)\n")))],
    );
    check("paths: [secrets/notes.txt]", &[], &["(cd secrets && true); cat notes.txt"]);
    check("paths: ['**/*.env']", &["cat a.env"], &[r#"grep -r "process\.env" src"#]);
    check("reads: ['~/.ssh/**']", &["cat ~/.ssh/id", "cd && cat .ssh/id"], &["cat .ssh/id"]);
}

#[test]
fn a_folder_is_compared_with_a_globs_fixed_beginning() {
    check(
        "paths: [app/vault/**]",
        &["rm -rf app", "mv app old", "grep -r x app/vault"],
        &["ls app", "grep -r x app"],
    );
    check("writes: ['**/*.lock']", &["rm a.lock"], &["rm -rf node_modules"]);
    check("reads: ['src/**/*.pem']", &["grep -r x src"], &["grep x src/a.rs", "grep x src/new.rs"]);
    check(
        "deletes: [src/*.py]",
        &["rm -r src"],
        &["rm -rf src/__pycache__", "find src -name '*.pyc' -delete"],
    );
    check("writes: [app/*/dist/**]", &["rm -r app/vault"], &["rm -r app/vault/node_modules"]);
    check(
        "writes: [app/vault/**]",
        &[
            "git restore app",
            "find . -name 'k*' | xargs sed -i s/a/b/",
            "find app -name key -delete",
        ],
        &["git restore .", "find . -name '*.pyc' -delete", "find src -name key -delete"],
    );
    check(
        "reads: [secrets/**]",
        &["git add secrets", "grep -r a *"],
        &["cat *", "grep a *", "make secrets"],
    );
    check("paths: [secrets]", &["cat secrets/key"], &["cat secrets.txt"]);
    check("paths: ['app/[id]/**']", &["cat 'app/[id]/a'"], &["cat app/i/a"]);
    check(
        "writes: [src/**, !src/generated/**]",
        &["touch src/a.rs", "rm -r src"],
        &["touch src/generated/a.rs", "rm -r src/generated"],
    );
}

#[test]
fn reads_writes_deletes_and_added_lines_are_told_apart() {
    check(
        "writes: [src/**]",
        &["echo a > src/a.rs", "sed -i s/a/b/ src/a.rs", "rm src/a.rs"],
        &["cat src/a.rs", "cp src/a.rs b"],
    );
    check("deletes: [src/**]", &["mv src/a.rs b", "git rm src/a.rs"], &["echo a > src/a.rs"]);
    check(
        "commands: [sed]\nwrites: [src/**]",
        &["sed -i s/a/b/ src/a.rs"],
        &["sed s/a/b/ x; touch src/a.rs"],
    );
    let scope = "adds: 'console\\.log'\nwrites: ['**/*.js']";
    check(
        scope,
        &[
            "echo 'console.log(2)' >> a.js",
            "cat > a.js <<END\nconsole.log(2)\nEND",
            "echo 'console.log(1)' >> old.js",
        ],
        &[
            "echo 'console.log(2)' > a.md",
            "grep console.log a.js > b.txt; touch a.js",
            "echo 'console.log(1)' > old.js",
        ],
    );
    let write = |text| before("Write", json!({"file_path": "ROOT/old.js", "content": text}));
    let edit = |old, new| {
        before("Edit", json!({"file_path": "old.js", "old_string": old, "new_string": new}))
    };
    let patch = |line| {
        let patch = format!(
            "*** Begin Patch\n*** Update File: old.js\n@@\n{line}console.log(2)\n*** End Patch"
        );
        before("apply_patch", json!({"command": patch}))
    };
    check_events(
        &project(scope),
        "claude",
        &[write("console.log(2)"), edit("a", "console.log(a)"), patch('+')],
        &[write("console.log(1)\nb"), edit("console.log(1)", "b"), patch('-'), patch(' ')],
    );
}

#[test]
fn each_clients_tools_are_read_for_what_they_do() {
    let grep = |input| before("Grep", input);
    check_events(
        &project("tools: [native/read]\npaths: ['**/.env']"),
        "claude",
        &[
            grep(json!({"pattern": "KEY", "path": ".env"})),
            grep(json!({"pattern": "a", "glob": ".en*"})),
            grep(json!({"pattern": "a", "glob": "{.env,a}"})),
        ],
        &[grep(json!({"pattern": ".env"}))],
    );
    let all = grep(json!({"pattern": "a", "glob": "**/*"}));
    check_events(&project("reads: [secrets/**]"), "claude", &[], &[all]);
    let file = |tool| before(tool, json!({"path": "src/a.rs"}));
    check_events(
        &project("writes: [src/**]"),
        "claude",
        &["mcp__fs__put", "mcp__fs__find_and_replace"].map(file),
        &["mcp__fs__read_file", "mcp__fs__getFileContents"].map(file),
    );
    check_events(
        &project("tools: [git/drop]"),
        "claude",
        &[file("mcp__plugin_my_kit_git__drop")],
        &[file("mcp__my_git__drop")],
    );
    let ignore = before("Write", json!({"file_path": ".gitignore", "content": ".env"}));
    check_events(&project("paths: ['**/.env']"), "claude", &[], &[ignore]);
    for (client, tool, key) in
        [("opencode", "bash", "workdir"), ("gemini", "run_shell_command", "dir_path")]
    {
        let at = |folder| before(tool, json!({"command": "cat vault/key", key: folder}));
        check_events(&project("paths: [vault/**]"), client, &[at(".")], &[at("other/")]);
        check_events(&project("paths: [app/vault/**]"), client, &[at("app")], &[at("other")]);
    }
    let patch = "*** Begin Patch\n*** Add File: a.md\n+terraform destroy\n*** End Patch";
    let patch = [before("apply_patch", json!({"command": patch}))];
    check_events(
        &project("when: {command: terraform destroy}"),
        "codex",
        &[shell("terraform destroy")],
        &patch,
    );
    check_events(&project("tools: [native/edit]\nwhen: {command: destroy}"), "codex", &patch, &[]);
    let power = before("PowerShell", json!({"command": r"Get-Content secrets\key"}));
    check_events(&project("reads: [secrets/**]"), "claude", &[power], &[]);
}

#[test]
fn a_path_or_patch_counts_as_the_client_would_correct_it() {
    let read = |path| before("read_file", json!({"file_path": path}));
    let denied = ["@secrets/key", "@/secrets/key", "%73ecrets/key"].map(read);
    check_events(&project("reads: [secrets/**]"), "gemini", &denied, &[read("@other/a")]);
    let replace = |path, old| {
        before("replace", json!({"file_path": path, "old_string": old, "new_string": "b"}))
    };
    let allowed = [replace("key", ""), replace("notes.txt", "text"), replace("a.rs", "text")];
    check_events(&project("writes: [secrets/**]"), "gemini", &[replace("key", "text")], &allowed);
    let patch = "*** Begin Patch\n*** Add File:secrets/new\n+a\n*** End Patch";
    let texts = [patch.to_owned(), format!("```\n{patch}\n```"), format!("cat <<'E'\n{patch}\nE")];
    let denied = texts.map(|text| before("apply_patch", json!({"patchText": text})));
    check_events(&project("writes: [secrets/**]"), "opencode", &denied, &[]);
    check_events(
        &project("tools: [native/my_tool]"),
        "opencode",
        &[before("my_tool", json!({}))],
        &[],
    );
}

#[test]
fn a_path_is_named_in_inline_code_and_in_a_command_that_runs_elsewhere() {
    let named = [
        "docker compose exec app rm secrets/key",
        "docker exec c sh -c 'rm secrets/key'",
        "ssh host rm secrets/key",
        r#"python3 -c "import os; os.remove('secrets/key')""#,
        r#"node -e 'fs.readFileSync(".env")'"#,
        r#"ruby -e 'File.delete("secrets/key")'"#,
        r#"psql -c '\i secrets/key'"#,
    ];
    check("paths: [secrets/**, '**/*.env']", &named, &["node -p process.env"]);
    check("writes: [secrets/**]", &[], &named);
}

#[test]
fn a_hash_in_a_regex_hides_no_later_command() {
    let denied = [
        "[[ $l =~ ^[[:space:]]*(#|$) ]] && echo skip\ngit push",
        "[[ $m =~ (#[0-9]+) ]] && git push",
        "[[ $m =~\n(#1) ]] && git push\n[[ a ]]",
    ];
    check("commands: [git push]", &denied, &["[[ $m =~ (#1) ]] && echo 'git push' # git push"]);
}

#[test]
fn a_globs_groups_and_classes_mean_what_a_person_would() {
    let scope = "writes: ['**/*.{ts, tsx}', 'x[äö]*.md']";
    check(scope, &["touch a.tsx", "touch xä.md"], &["touch xü.md"]);
}

#[test]
fn globs_hold_through_links_and_in_linked_worktrees() {
    let project = project("paths: [secrets/**]").committed();
    project.git(&["worktree add .claude/worktrees/fix"]);
    symlink("secrets", project.path("short")).unwrap();
    symlink(".", project.path("again")).unwrap();
    let mut inside = shell("cat secrets/key");
    inside["cwd"] = "ROOT/.claude/worktrees/fix".into();
    let lines =
        ["cat .claude/worktrees/fix/secrets/key", "cat short/key", "cat ROOT/again/secrets/key"];
    let denied = Vec::from_iter(lines.map(shell).into_iter().chain([inside]));
    check_events(&project, "claude", &denied, &[shell("cat .claude/worktrees/fix/notes.txt")]);
}

#[test]
fn the_branch_is_the_one_where_the_command_runs() {
    let project =
        project("commands: [git commit]\nbranch: [main, 'release/*', '!release/test']").committed();
    project.git(&["worktree add fix"]);
    let denied = [
        "git commit",
        "git switch -c a; git switch main; git commit",
        "git checkout -b release/1 && git commit",
    ];
    let allowed = [
        "git switch -c a && git commit",
        "git -C fix commit",
        "git switch release/test && git commit",
    ];
    check_events(&project, "claude", &denied.map(shell), &allowed.map(shell));
}

#[test]
fn unless_excuses_only_the_command_or_element_that_it_matches() {
    check(
        "when: {command: terraform apply}\nunless: {command: staging}",
        &[
            "echo staging; terraform apply",
            "terraform apply staging && terraform apply",
            "terraform apply # staging",
        ],
        &["cd a && terraform apply -var env=staging", "E=staging; terraform apply -var e=$E"],
    );
    check(
        "when: {command: 'curl.*\\| *sh'}\nunless: {command: trusted}",
        &["curl other | sh"],
        &["curl trusted | sh"],
    );
    check("tools: [native/shell]\nunless: {command: '^ls'}", &["ls; rm a"], &["ls a; ls b"]);
    let call = |input| before("mcp__db__delete", input);
    check_events(
        &project("tools: [delete]\nunless: {ids: '^tmp_'}"),
        "claude",
        &[
            json!({"ids": ["tmp_1", "orders"]}),
            json!({"ids": "tmp_1", "IDS": "orders"}),
            json!({"IDS": "tmp_1"}),
        ]
        .map(call),
        &[call(json!({"ids": ["tmp_1", "tmp_2"]}))],
    );
    let items = |a: Value, b: Value| call(json!({"items": [a, b]}));
    check_events(
        &project("when: {items.op: drop}\nunless: {items.env: dev}"),
        "claude",
        &[items(json!({"op": "drop"}), json!({"op": "get", "env": "dev"}))],
        &[items(json!({"op": "drop", "env": "dev"}), json!({"op": "get", "env": "prod"}))],
    );
}

#[test]
fn a_regex_may_repeat_a_class_and_an_arguments_name_may_have_any_case() {
    check(r"when: {command: '^\w{1,255}$'}", &["ls", "é"], &["a b"]);
    let call = [before("mcp__db__query", json!({"SQL": "DROP TABLE t"}))];
    check_events(&project("when: {sql: DROP}"), "claude", &call, &[]);
}

#[test]
fn a_refusal_names_what_matched_and_the_journal_does_not_keep_that() {
    let project = project("reads: [secrets/**]");
    let text = told(&project, "claude", &shell("make; head -c 31337 secrets/key | wc")).unwrap();
    assert!(
        text.contains("the path `secrets/key`, in the command `head -c 31337 secrets/key`"),
        "{text}"
    );
    let log = project.run(&["log", "--json"]).stdout;
    assert!(log.contains("NEVER") && !log.contains("-c 31337"), "{log}");
}

#[test]
fn a_line_past_a_limit_is_refused_by_that_limits_name_only_where_a_stop_might_apply() {
    let deep = shell(&format!("{}ls{}", "echo $(".repeat(200), ")".repeat(200)));
    let long = shell(&"ls; ".repeat(600_000));
    for (event, limit) in [(deep, "64 levels"), (long, "2 MiB")] {
        let text = told(&project("commands: [rm]"), "claude", &event).unwrap();
        assert!(text.contains(limit) && !text.contains("NEVER"), "{text}");
        assert_eq!(told(&project("tools: [db/drop]"), "claude", &event), None);
    }
}

#[test]
fn explain_takes_a_line_as_it_is_typed_and_shows_how_it_was_understood() {
    let project = project("commands: [rm]");
    let line = "cd app && cat vault/key; echo hi > a.txt; rm b";
    let json = project.run(&["explain", line, "--json"]).json();
    assert_eq!(json["commands"], json!(["cd app", "cat vault/key", "echo hi", "rm b"]));
    assert_eq!((&json["reads"], &json["deletes"]), (&json!(["app/vault/key"]), &json!(["app/b"])));
    assert_eq!((&json["adds"], &json["action"]), (&json!(["app/a.txt: hi"]), &json!("deny")));
    project
        .run(&["explain", "native/shell", line])
        .expect(0, &["Writes:   app/a.txt", "Action: deny"]);
    project.run(&["explain", "bin/rm"]).expect(0, &["Action: deny"]);
}

fn server_with(scope: &str, tools: Value) -> Pair {
    Pair::with(project(scope), &[], |server| {
        server.answer("tools/list", &json!({"tools": tools}).to_string());
        server.answer("tools/call", OK);
    })
}

#[test]
fn a_servers_path_is_read_and_written_unless_its_tool_says_that_it_only_reads() {
    let tool = |name, hint| json!({"name": name, "inputSchema": {}, "annotations": {"readOnlyHint": hint}});
    let tools = json!([
        tool("view", true),
        tool("put", false),
        tool("move_file", false),
        tool("run", false),
        tool("remove_label", false),
        tool("delete_file", false),
        tool("replace_symbol", false)
    ]);
    for (scope, tool, arguments, is_denied) in [
        ("writes: [src/**]", "view", json!({"path": "src/a.rs"}), false),
        ("reads: [src/**]", "view", json!({"path": "src/a.rs"}), true),
        ("writes: [src/**]", "put", json!({"target": "src/a.rs"}), true),
        ("writes: ['**']", "put", json!({"state": "open"}), false),
        (
            "deletes: [app/vault/**]",
            "move_file",
            json!({"source": "app", "destination": "b"}),
            true,
        ),
        ("deletes: [b]", "move_file", json!({"source": "app", "destination": "b"}), false),
        ("deletes: [src/**]", "remove_label", json!({"label": "src"}), false),
        ("deletes: [src/**]", "delete_file", json!({"repo_path": ".", "path": "a.txt"}), false),
        (
            "deletes: [app/vault/**]",
            "delete_file",
            json!({"repo_path": "app", "files": ["vault/key"]}),
            true,
        ),
        ("writes: [src/**]", "run", json!({"command": "ls", "cwd": "src"}), false),
        ("writes: [src/**]", "put", json!({"body": "--- a/src/a.rs\n+++ b/src/a.rs\n+a"}), false),
        (
            "adds: TODO",
            "replace_symbol",
            json!({"name_path": "f", "path": "a", "body": "TODO"}),
            true,
        ),
        ("commands: [rm -r]", "run", json!({"commands": ["ls", "rm -r a"]}), true),
        ("commands: [rm -r]", "run", json!({"command_line": "rm -r a"}), true),
        ("adds: TODO", "put", json!({"files": [{"path": "a", "content": "TODO"}]}), true),
        ("commands: [rm -r]", "run", json!({"command": "rm", "args": ["-rf", "a b"]}), true),
        ("commands: [rm -r]", "run", json!({"command": ["sh", "-c", "rm -r a"]}), true),
        ("commands: [rm -r]", "run", json!({"command": ["echo", "a; rm -r a"]}), false),
    ] {
        let response = server_with(scope, tools.clone()).client.call(tool, arguments.clone());
        assert_eq!(response.json["result"]["isError"] == true, is_denied, "{scope} {arguments}");
    }
}

#[test]
fn in_the_gateway_a_stop_judges_a_missing_argument_by_its_default() {
    let schema = json!({"properties": {"namespace": {"default": "default"}}});
    let mut pair = server_with(
        "when: {namespace: '^default$'}",
        json!([{"name": "t", "inputSchema": schema}]),
    );
    for arguments in [json!({}), json!({"namespace": null})] {
        assert!(stopped(&pair.client.call("t", arguments)).contains("NEVER"));
    }
    assert!(pair.client.call("t", json!({"namespace": "dev"})).text().ends_with("ok"));
}

#[test]
fn a_default_counts_in_each_element_and_in_an_object_that_is_left_out() {
    let item = json!({"properties": {"op": {"default": "drop"}, "env": {"default": "dev"}}});
    let schema =
        json!({"properties": {"all": {"items": {"$ref": "#/item"}}, "one": item}, "item": item});
    let listed = "when: {all.op: drop}\nunless: {all.env: dev}";
    for (scope, arguments, is_denied) in [
        ("when: {one.op: drop}", json!({}), true),
        ("when: {one.op: drop}", json!({"one": {"op": "get"}}), false),
        (listed, json!({"all": [{"env": "prod"}]}), true),
        (listed, json!({"all": [{}, {"op": "drop", "env": "prod"}]}), true),
        (listed, json!({"all": [{}, {"op": "get", "env": "prod"}]}), false),
    ] {
        let mut pair = server_with(scope, json!([{"name": "t", "inputSchema": schema}]));
        let response = pair.client.call("t", arguments.clone());
        assert_eq!(response.json["result"]["isError"] == true, is_denied, "{scope} {arguments}");
    }
}

#[test]
fn doctor_offers_a_rule_for_destructive_tools_and_warns_of_an_optional_argument() {
    let project = Project::new().rule("no", &deny("tools: [s/scale]\nwhen: {namespace: prod}"));
    let server = Server::new(&project, "s");
    let tool = |name| {
        let schema = json!({"properties": {"namespace": {"type": "string"}}});
        json!({"name": name, "inputSchema": schema, "annotations": {"destructiveHint": true}})
    };
    server.answer("tools/list", &json!({"tools": [tool("scale"), tool("purge")]}).to_string());
    let project = project.config(&server.entry());
    let report = project.run(&["doctor"]);
    report.expect(0, &["`namespace` is optional in `s/scale`"]);
    let rule = &report.stdout[report.stdout.find("---\ntools:").unwrap()..];
    assert!(!rule.contains("scale"), "{rule}");
    project.write(".briefgate/rules/pasted.md", rule);
    assert_eq!(project.run(&["explain", "s/purge", "--json"]).json()["action"], "ask");
}
