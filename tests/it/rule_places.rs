//! Globs in `[rules] paths`, `[[rules.overrides]]`, and what other tools' files mean.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Project, context, deny, eventually, refusal, shell, with};

fn sources(project: &Project) -> Vec<String> {
    let rules = project.run(&["check", "--json"]).json()["rules"].take();
    let source = |rule: &Value| rule["source"].as_str().unwrap().to_owned();
    let mut sources: Vec<String> = rules.as_array().unwrap().iter().map(source).collect();
    sources.sort();
    sources
}

fn is_refused(project: &Project, line: &str) -> bool {
    refusal(&project.hook("claude", &shell(line))).is_some()
}

#[test]
fn a_glob_leaves_out_what_is_ignored_or_negated_other_repositories_and_links_to_private_files() {
    let project = Project::new().config("[rules]\npaths = ['**/AGENTS.md', '!vendor/**']");
    for folder in ["", "a/b/", "build/", "vendor/x/", "node_modules/x/", "other/"] {
        project.write(&format!("{folder}AGENTS.md"), &format!("For {folder}."));
    }
    let project =
        project.file(".gitignore", "build/").file("other/.git", "").file("link/.env", "SECRET");
    symlink(".env", project.path("link/AGENTS.md")).unwrap();
    assert_eq!(sources(&project), ["AGENTS.md", "a/b/AGENTS.md"]);
    project.config("[rules]\npaths = ['{a']").run(&["check"]).expect(2, &["bad glob", "toml:2"]);
}

#[test]
fn a_new_match_is_found_above_a_calls_paths_and_anywhere_at_the_next_prompt() {
    let project =
        Project::new().config("[rules]\npaths = ['**/AGENTS.md']").file(".gitignore", "out");
    project.hook("codex", &json!({"hook_event_name": "SessionStart"}));
    let project = (project.file("pkg/b/AGENTS.md", "NEARBY").file("out/AGENTS.md", "IGNORED"))
        .file("far/AGENTS.md", &deny("commands: [rm]"));
    let answer = project.hook("codex", &shell("rm pkg/b/src/a.ts out/a.ts"));
    assert!(
        context(&answer).contains("NEARBY") && !context(&answer).contains("IGNORED"),
        "{answer}"
    );
    project.hook("codex", &json!({"hook_event_name": "UserPromptSubmit", "prompt": "go"}));
    assert!(is_refused(&project, "rm a"));

    project.write("briefgate.toml", "[rules");
    assert!(is_refused(&project, "rm a"));
}

#[test]
fn other_tools_files_are_read_as_those_tools_read_them() {
    let project = (Project::new()
        .config("[rules]\npaths = ['**/AGENTS.md', '**/.cursor/rules', 'docs']"))
    .file("api/AGENTS.md", "REPLACED")
    .file("api/AGENTS.override.md", "OVERRIDE")
    .file("web/.cursor/rules/ui.mdc", "<!-- generated -->\n---\nglobs: src/**\n---\nSUBPROJECT")
    .file("docs/README.md", "About this folder.")
    .file(
        "docs/skill/SKILL.md",
        "---\ntriggers: {files: [a]}\noption: ask\naction: ask\n---\nSkill.",
    );
    assert_eq!(
        sources(&project),
        ["api/AGENTS.override.md", "docs/skill/SKILL.md", "web/.cursor/rules/ui.mdc"]
    );
    assert_eq!(project.hook("codex", &shell("touch src/a")), Value::Null);
    let answer = project.hook("codex", &shell("touch web/src/a api/a"));
    assert!(context(&answer).contains("SUBPROJECT") && context(&answer).contains("OVERRIDE"));
}

const GUIDE: &str = "# Guide\n\nGENERAL\n\n## Migrations\n\nSNAPSHOT-FIRST\n\n## Style\n\nSTYLE";
const OVERRIDE: &str = "[[rules.overrides]]\nfiles = ['docs/guide.md#migrations']\n\
    writes = ['db/**']\nunless = { command = '\\bdry\\b' }\naction = 'deny'\n";

#[test]
fn an_override_gives_one_section_of_a_document_a_scope() {
    let project = Project::new().file("docs/guide.md", GUIDE).config(OVERRIDE);
    assert_eq!(sources(&project), ["docs/guide.md#migrations"]);
    let answer = project.hook("claude", &shell("touch db/1.sql"));
    let text = refusal(&answer).unwrap();
    assert!(
        text.contains("SNAPSHOT-FIRST") && !text.contains("GENERAL") && !text.contains("STYLE")
    );
    assert!(!is_refused(&project, "touch db/dry"));

    let project = project.config(&format!("[rules]\npaths = ['docs']\n{OVERRIDE}"));
    assert_eq!(sources(&project), ["docs/guide.md", "docs/guide.md#migrations"]);
}

#[test]
fn a_later_override_replaces_a_key_or_leaves_a_rule_out() {
    let project =
        Project::new().rule("a", &deny("commands: [rm]")).rule("b", &deny("commands: [mv]"));
    assert!(is_refused(&project, "rm a") && is_refused(&project, "mv a b"));
    let project = project.config(
        "[[rules.overrides]]\nfiles = ['.briefgate/rules/*']\nenabled = false\n\
         [[rules.overrides]]\nfiles = '.briefgate/rules/a.md'\ncommands = ['cp']",
    );
    assert_eq!(
        ["rm a", "mv a b", "cp a b"].map(|it| is_refused(&project, it)),
        [false, false, true]
    );
    project.run(&["check"]).expect(0, &["1 rule, 0 errors, 0 warnings"]);
}

#[test]
fn a_mistake_in_an_override_is_named_with_its_line() {
    for (table, code, phrases) in [
        ("files = ['docs/guide.md']\nwrite = ['a']", 2, ["toml:3", "did you mean `writes`?"]),
        ("files = ['docs/guide.md']\naction = 'dney'", 2, ["toml:3", "did you mean `deny`?"]),
        ("always = true", 2, ["toml:1", "names no `files`"]),
        (
            "files = ['docs/gide.md']\ntools = ['t']\naction = 'deny'",
            1,
            ["toml:2", "matches no rule"],
        ),
        ("files = ['docs/guide.md#stile']", 1, ["docs/guide.md", "did you mean `#style`?"]),
    ] {
        let project = Project::new().file("docs/guide.md", GUIDE);
        project
            .config(&format!("[[rules.overrides]]\n{table}"))
            .run(&["check"])
            .expect(code, &phrases);
    }
}

#[test]
fn a_stop_from_the_config_outlasts_a_broken_config_and_ends_soon_after_its_line_is_gone() {
    let cut_short = OVERRIDE.split("action").next().unwrap();
    for (config, later, line) in [
        (OVERRIDE, cut_short, "touch db/1.sql"),
        ("[rules]\npacks = ['git']", "[gate]\nbudget = 5000", "git reset --hard"),
    ] {
        let project = Project::new().file("docs/guide.md", GUIDE).config(config);
        let is_stopped = || refusal(&project.hook("codex", &shell(line))).is_some();
        for text in [config, "[rules", "", later] {
            project.write("briefgate.toml", text);
            assert!(is_stopped(), "{text}");
        }
        eventually("the stop ends", || !is_stopped());
    }
}

#[test]
fn a_stop_outlasts_an_edit_after_which_it_could_never_match() {
    let project = Project::new().rule("no", &deny("commands: [git push]"));
    assert!(is_refused(&project, "git push"));
    let project = project.rule("no", &deny("commands: [git push]\ntools: [native/shel]"));
    assert!(is_refused(&project, "git push"));
    let start = project.hook("claude", &json!({"hook_event_name": "SessionStart"}));
    assert!(start["systemMessage"].as_str().unwrap().contains("native/shell"), "{start}");
    project.run(&["check"]).expect(1, &["last good version", "1 error"]);
}

#[test]
fn a_stop_outlasts_a_slip_in_its_path_and_a_folder_of_rules_further_down() {
    let listing = |folder| format!("[rules]\npaths = ['.briefgate/rules', '{folder}']");
    let listed =
        Project::new().file("team/no.md", &deny("commands: [rm]")).config(&listing("team"));
    assert!(is_refused(&listed, "rm a"));
    listed.write("briefgate.toml", &listing("taem"));
    let kept = listed.hook("claude", &shell("rm a"));
    assert!(refusal(&kept).unwrap().contains("until every path that the config lists is there"));

    let nested = Project::new().rule("no", &deny("commands: [rm]"));
    assert!(is_refused(&nested, "rm a"));
    nested.write("sub/.briefgate/rules/other.md", &deny("commands: [mv]"));
    for line in ["rm a", "mv a b"] {
        let answer = nested.hook("codex", &with(shell(line), json!({"cwd": nested.path("sub")})));
        assert!(refusal(&answer).is_some_and(|text| !text.contains("kept")), "{answer}");
    }
}

#[test]
fn a_linked_worktree_that_lacks_the_rules_has_those_of_the_main_one() {
    let (project, elsewhere) = (Project::new().committed(), Project::new());
    let project = project.rule("no", &deny("reads: ['secrets/**']"));
    project.git(&[&format!("worktree add {}", elsewhere.path("fix").display())]);
    let event = with(shell("cat secrets/key"), json!({"cwd": elsewhere.path("fix")}));
    assert!(refusal(&elsewhere.hook("codex", &event)).is_some());
}
