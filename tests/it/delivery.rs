//! What a hook tells the model, and when: the introduction, a prompt's rules, and nothing that the
//! client has loaded itself.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{ALWAYS, OK, Pair, Project, before, context, deny, refusal, shell, with};

const EVERY_FILE: &str = "[rules]\npaths = ['.briefgate/rules', '**/AGENTS.md', '**/CLAUDE.md', '**/.*/rules', '**/.*/skills']";

fn event(name: &str) -> Value {
    json!({"hook_event_name": name})
}

fn prompt(text: &str) -> Value {
    with(event("UserPromptSubmit"), json!({"prompt": text}))
}

fn read(path: &str) -> Value {
    before("Read", json!({"file_path": path}))
}

/// The words in capitals that a new conversation is sent for this event.
fn sent(project: &Project, client: &str, event: Value) -> Vec<String> {
    let session = format!("{:?}", std::time::Instant::now());
    let answer = project.hook(client, &with(event, json!({"session_id": session})));
    let words = context(&answer).split_whitespace().filter(|word| word.starts_with("TEXT-"));
    words.map(|word| word["TEXT-".len()..].to_owned()).collect()
}

#[test]
fn each_context_is_told_the_mark_that_every_text_then_has() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS).rule("no", &deny("commands: [rm]")));
    let project = &pair.project;
    let introduction = context(&project.hook("claude", &event("SessionStart"))).to_owned();
    let mark = introduction.split('"').nth(1).unwrap().to_owned();
    assert!(mark.starts_with("[briefgate] ") && !introduction.contains("ALWAYS-RULE"));
    for (client, start) in [
        ("claude", with(event("SessionStart"), json!({"source": "compact"}))),
        ("claude", with(event("SubagentStart"), json!({"agent_id": "sub"}))),
        ("codex", event("SessionStart")),
        ("opencode", event("chat.system")),
    ] {
        assert_eq!(context(&project.hook(client, &start)), introduction, "{client} {start}");
    }
    assert!(context(&project.hook("claude", &shell("ls"))).starts_with(&mark));
    assert!(refusal(&project.hook("claude", &shell("rm a"))).unwrap().starts_with(&mark));
    assert!(pair.call("t", json!({})).text().starts_with(&mark));
    assert!(pair.client.call("read_rules", json!({"names": ["b"]})).text().starts_with(&mark));

    let elsewhere = Project::new().rule("a", ALWAYS).hook("claude", &event("SessionStart"));
    assert!(!context(&elsewhere).is_empty() && !context(&elsewhere).contains(&mark));
    assert_eq!(Project::new().hook("claude", &event("SessionStart")), Value::Null);
}

#[test]
fn gemini_is_introduced_with_the_prompt_and_its_own_subagents_with_theirs() {
    let project = Project::new().rule("a", "---\ncommands: [rm]\n---\nText.");
    let start = |source| with(event("SessionStart"), json!({"source": source}));
    let introduction = context(&project.hook("claude", &start("startup"))).to_owned();
    for (source, told) in [("startup", &*introduction), ("resume", ""), ("clear", &introduction)] {
        assert_eq!(project.hook("gemini", &start(source)), Value::Null);
        assert_eq!(context(&project.hook("gemini", &event("BeforeAgent"))), told, "{source}");
    }

    let invoke = |project: &Project, name| {
        let call = before("invoke_agent", json!({"agent_name": name, "prompt": "Help."}));
        project.hook("gemini", &with(call, event("BeforeTool")))
    };
    assert_eq!(
        invoke(&project, "generalist")["hookSpecificOutput"]["tool_input"],
        json!({"agent_name": "generalist", "prompt": format!("Help.\n\n{introduction}")})
    );
    assert_eq!(invoke(&project, "remote"), Value::Null);
    assert_eq!(invoke(&Project::new(), "generalist"), Value::Null);
}

#[test]
fn a_prompt_brings_the_always_rules_and_those_of_its_words_and_is_not_stored() {
    let project = (Project::new().rule("a", "---\nalways: true\n---\nTEXT-ALWAYS"))
        .rule("b", "---\nkeywords: [hotfix]\n---\nTEXT-KEYWORD")
        .rule("invoices", "# Refunding invoices\nRefund invoices through the ledger. TEXT-RANKED")
        .rule("c", "---\ncommands: [git push]\nkeywords: [hotfix]\naction: hold\n---\nTEXT-HOLD");
    assert_eq!(sent(&project, "claude", prompt("hello canary")), ["ALWAYS"]);
    assert_eq!(sent(&project, "codex", prompt("git push the hotfix")), ["ALWAYS", "KEYWORD"]);
    assert_eq!(sent(&project, "claude", prompt("Refund the invoices")), ["ALWAYS", "RANKED"]);
    let for_gemini = json!({"prompt": "<hook_context>hotfix</hook_context>\n\nhello"});
    assert_eq!(sent(&project, "gemini", with(event("BeforeAgent"), for_gemini)), ["ALWAYS"]);

    let first = project.hook("claude", &prompt("hello"));
    assert!(context(&first).starts_with("The user's team"), "{first}");
    assert_eq!(project.hook("claude", &prompt("hello")), Value::Null);
    assert!(refusal(&project.hook("claude", &shell("git push"))).is_some());
    let log = project.run(&["log", "--json"]).stdout;
    assert!(log.contains("TEXT-ALWAYS") && !log.contains("canary"));
}

#[test]
fn a_prompt_does_not_use_up_the_first_intercept() {
    let mut pair = Pair::new(Project::new().rule("a", ALWAYS).rule("other", "Unrelated."));
    pair.project.hook("claude", &prompt("hello"));
    let call = with(before("mcp__briefgate__t", json!({})), json!({"tool_use_id": "1"}));
    pair.project.hook("claude", &call);
    let first = pair.exchange(json!({"name": "t", "_meta": {"claudecode/toolUseId": "1"}}), OK);
    assert!(first.text().contains("Other rules: ") && !first.text().contains("ALWAYS-RULE"));
}

#[test]
fn nothing_is_sent_that_the_client_loads_by_import_link_or_copy() {
    let project = || Project::new().config(EVERY_FILE).file("AGENTS.md", "TEXT-AGENTS\n");
    let linked = project();
    symlink("AGENTS.md", linked.path("CLAUDE.md")).unwrap();
    let copied = project().file("CLAUDE.md", "Ours.\r\n\r\nTEXT-AGENTS\r\n");
    for project in [project(), project().file("CLAUDE.md", "@AGENTS.md"), linked, copied] {
        assert_eq!(sent(&project, "claude", prompt("hello")), [""; 0]);
    }
    let apart = project().file("CLAUDE.md", "TEXT-CLAUDE");
    assert_eq!(sent(&apart, "claude", prompt("hello")), ["AGENTS"]);
    assert_eq!(sent(&apart, "codex", prompt("hello")), ["CLAUDE"]);
}

#[test]
fn a_nested_or_scoped_file_is_sent_unless_that_very_call_makes_the_client_load_it() {
    let project = (Project::new().config(EVERY_FILE).file("api/a.ts", ""))
        .file("api/CLAUDE.md", "TEXT-NESTED")
        .file(".claude/rules/ts.md", "---\npaths: ['*.ts']\n---\nTEXT-SCOPED");
    let both = ["NESTED", "SCOPED"];
    let sorted = |client, event| {
        let mut texts = sent(&project, client, event);
        texts.sort();
        texts
    };
    assert_eq!(sorted("claude", read("api/a.ts")), [""; 0]);
    assert_eq!(sorted("claude", shell("cat api/a.ts")), [""; 0]);
    assert_eq!(sorted("claude", shell("echo x > api/a.ts")), both);
    assert_eq!(sorted("codex", shell("cat api/a.ts")), both);
    assert_eq!(sorted("codex", shell("cat b.txt; ls api; grep -r x api")), [""; 0]);
    assert_eq!(
        sorted("claude", before("Glob", json!({"pattern": "*.ts", "path": "api"}))),
        [""; 0]
    );

    project.hook("claude", &read("api/a.ts"));
    assert_eq!(project.hook("claude", &shell("echo x > api/a.ts")), Value::Null);
}

#[test]
fn what_lies_past_the_place_at_which_codex_cuts_a_file_is_sent() {
    let filler: String =
        (0..33).map(|at| format!("# Part {at}\n{}\n", "word ".repeat(200))).collect();
    let text = format!("TEXT-START\n{filler}# End\nTEXT-END");
    let project = Project::new().config(EVERY_FILE).file("AGENTS.md", &text);
    assert_eq!(sent(&project, "codex", prompt("hello")), ["END"]);
}

#[test]
fn an_import_is_followed_inside_the_project_for_a_client_that_does_not_follow_it() {
    let outside = Project::new().file("private.md", "TEXT-PRIVATE");
    let imports = format!(
        "See @docs/testing.md, @docs/link.md and @{}",
        outside.path("private.md").display()
    );
    let project = Project::new().config(EVERY_FILE).file("AGENTS.md", &imports);
    let project = project.file("docs/testing.md", "TEXT-IMPORTED");
    symlink(outside.path("private.md"), project.path("docs/link.md")).unwrap();
    assert_eq!(sent(&project, "codex", prompt("hello")), ["IMPORTED"]);
    assert_eq!(sent(&project, "claude", prompt("hello")), [""; 0]);
    project.write("docs/testing.md", "TEXT-CHANGED");
    assert_eq!(sent(&project, "codex", prompt("hello")), ["CHANGED"]);
}

#[test]
fn a_skill_that_the_client_lists_is_not_sent_and_one_for_manual_use_never_is() {
    let skill = |more| format!("---\ndescription: Refunding invoices\n{more}---\nTEXT-SKILL");
    let project =
        Project::new().config(EVERY_FILE).file(".claude/skills/refunds/SKILL.md", &skill(""));
    assert_eq!(sent(&project, "claude", prompt("Refund the invoices")), [""; 0]);
    assert_eq!(sent(&project, "codex", prompt("Refund the invoices")), ["SKILL"]);
    project.write(".claude/skills/refunds/SKILL.md", &skill("disable-model-invocation: true\n"));
    assert!(!context(&project.hook("codex", &prompt("Refund the invoices"))).contains("refunds"));
}

#[test]
fn the_data_in_a_built_in_call_brings_no_rule_and_a_line_names_the_file() {
    let long = format!("# Commits\nHow to git commit. TEXT-LONG\n\n{}", "Be brief. ".repeat(500));
    let project = Project::new()
        .rule("invoices", "# Refunding invoices\nTEXT-INVOICES")
        .rule("commits", &long);
    for event in [
        shell("git tag -m 'refunding invoices' v1"),
        shell("grep -r 'refunding invoices' ."),
        before("Write", json!({"file_path": "a.txt", "content": "refunding invoices"})),
    ] {
        assert_eq!(sent(&project, "claude", event), [""; 0]);
    }
    let answer = project.hook("claude", &shell("git commit -m x"));
    let text = context(&answer);
    assert!(
        text.contains("(.briefgate/rules/commits.md") && !text.contains("read_rules"),
        "{text}"
    );
    assert!(!text.contains("## Rule:"), "{text}");
}

#[test]
fn a_result_that_names_a_few_rules_brings_a_line_on_each() {
    let names = ["KubePodCrashLooping", "KubeJobFailed", "NodeDiskFull", "EtcdNoLeader"];
    let project = names.iter().fold(Project::new(), |project, name| project.rule(name, "Steps."));
    let mut pair = Pair::new(project);
    pair.call("t", json!({}));
    let mut answer_to = |text: String| {
        let result = json!({"content": [{"type": "text", "text": text}]}).to_string();
        pair.exchange(json!({"name": "t"}), &result).text().to_owned()
    };
    assert_eq!(answer_to(names.join(" ")), names.join(" "));
    assert!(answer_to(format!("firing:\n{}", names[0])).contains("\n- KubePodCrashLooping"));
}

#[test]
fn a_rule_is_sent_again_once_gemini_has_collapsed_the_result_that_had_it() {
    let project = Project::new().rule("a", ALWAYS);
    let result = |id, text: &str| {
        json!({"content": [{"functionResponse": {"id": id, "response": {"output": text}}}]})
            .to_string()
            + "\n"
    };
    let call =
        json!({"hook_event_name": "AfterTool", "transcript_path": project.path("chat.jsonl")});
    let call = with(before("read_file", json!({"file_path": "a"})), call);
    // It is long enough for the hook to note how far it has read.
    let mut transcript = result("1", context(&project.hook("gemini", &call)));
    transcript += &result("0", &"x".repeat(300_000));
    project.write("chat.jsonl", &transcript);
    assert_eq!(project.hook("gemini", &call), Value::Null);

    transcript +=
        &result("1", "... [Tool output collapsed from previous turn: 9 bytes omitted] ...");
    project.write("chat.jsonl", &transcript);
    let again = project.hook("gemini", &call);
    assert!(context(&again).contains("ALWAYS-RULE"));
    project.write("chat.jsonl", &(transcript + &result("2", context(&again))));
    assert_eq!(project.hook("gemini", &call), Value::Null);
}

#[test]
fn with_no_servers_the_gateway_offers_the_rules_alone() {
    let project = Project::new().rule("a", ALWAYS);
    let mut client = project.serve(&[]);
    client.initialize();
    assert_eq!(client.list_tools().each("tools", "name"), ["begin_session", "read_rules"]);
    assert!(client.call("begin_session", json!({"task": "x"})).text().contains("ALWAYS-RULE"));
}

#[test]
fn init_installs_hooks_where_there_are_only_rule_files_and_for_the_client_that_is_named() {
    let files = [".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"];
    for (rule_file, flags, expected) in [
        ("CLAUDE.md", &[][..], [true, false, false]),
        ("AGENTS.md", &[], [true, true, true]),
        ("CLAUDE.md", &["--client", "codex", "--client", "gemini"], [false, true, true]),
    ] {
        let project = Project::new().file(rule_file, "Text.");
        project.run(&[&["init", "--yes"], flags].concat()).expect(0, &["packs"]);
        assert_eq!(
            files.map(|file| project.path(file).exists()),
            expected,
            "{rule_file} {flags:?}"
        );
        assert_eq!(project.run(&["check", "--json"]).json()["rules"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_rule_that_comes_with_a_change_asks_for_a_check_without_saying_that_the_call_ran() {
    let project = Project::new().rule("a", "---\npaths: [db/**]\n---\nTEXT-A");
    let is_late = |session: &str, line: &str| {
        let answer = project.hook("claude", &with(shell(line), json!({"session_id": session})));
        assert!(context(&answer).contains("TEXT-A"), "{line}");
        context(&answer).contains("check anything that it changed")
    };
    assert!(is_late("1", "touch db/a.sql"));
    assert!(!is_late("2", "cat db/a.sql"));
}
