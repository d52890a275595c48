use briefgate_gate::{Action, Rule, Severity};
use proptest::prelude::*;

use crate::{parse, seeded};

/// All that a file means, on one line.
fn meaning(rule: &Rule) -> String {
    let (tools, paths): (Vec<_>, Vec<_>) =
        (rule.scope.lists()[1].1.clone(), rule.scope.lists()[0].1.clone());
    let Rule { description, always, priority, keywords, body, .. } = rule;
    format!("{description}|{always}|{priority}|{keywords:?}|{tools:?}|{paths:?}|{body}")
}

#[track_caller]
fn load(location: &str, bytes: impl AsRef<[u8]>) -> Rule {
    let (rule, problems) = parse(location, bytes.as_ref());
    assert_eq!(problems, []);
    rule.unwrap()
}

#[track_caller]
fn check_problem(text: &str, severity: Severity, line: usize, words: &str) {
    let (rule, problems) = parse("r.md", text.as_bytes());
    let [problem] = &problems[..] else { panic!("{problems:#?}") };
    assert_eq!(
        (problem.severity, problem.line, &*problem.source),
        (severity, line, "r.md"),
        "{problem:?}"
    );
    assert!(format!("{}; {}", problem.message, problem.help).contains(words), "{problem:?}");
    assert_eq!(rule.is_some(), severity == Severity::Warning);
}

const PLAIN: &str = "---\ndescription: Café: größe\nalways: true\npriority: 7\nkeywords: [no, 1.10]\ntools:\n  - \"db/*\"\npaths: [\"**/*.{ts,tsx}\", \"a/**\"]\n---\nOne\n---\n${two} {{three}}\n";

#[test]
fn front_matter_is_read_and_the_body_is_left_as_it_is() {
    assert_eq!(
        meaning(&load("r.md", PLAIN)),
        "Café: größe|true|7|[\"no\", \"1.10\"]|[\"db/*\"]|[\"**/*.{ts,tsx}\", \"a/**\"]|One\n---\n${two} {{three}}"
    );
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let variants: [Vec<u8>; 13] = [
        format!("\u{feff}{PLAIN}").into(),
        format!("\n\n{PLAIN}").into(),
        PLAIN.replace('\n', "\r\n").into(),
        PLAIN.replace('\n', "\r").into(),
        utf16(&format!("\u{feff}{PLAIN}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{PLAIN}"), u16::to_be_bytes),
        PLAIN.replace("always: true", "Always: Yes").into(),
        PLAIN.replace("priority: 7", "PRIORITY:\t'7' # high").into(),
        PLAIN.replace("  - ", "\t- ").into(),
        PLAIN.replace("\"db/*\"", "“db/*”").into(),
        PLAIN.replace('"', "").into(),
        PLAIN.replace("[\"**/*.{ts,tsx}\", \"a/**\"]", "**/*.{ts,tsx}, a/**").into(),
        PLAIN
            .replace("paths: [\"**/*.{ts,tsx}\", \"a/**\"]", "applyTo: '**/*.{ts,tsx},a/**'")
            .into(),
    ];
    for variant in variants {
        assert_eq!(
            meaning(&load("r.md", &variant)),
            meaning(&load("r.md", PLAIN)),
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn bytes_that_are_not_utf8_get_a_warning_and_break_a_stop() {
    for (action, severity) in [
        ("brief", Severity::Warning),
        ("hold", Severity::Fatal),
        ("ask", Severity::Fatal),
        ("deny", Severity::Fatal),
    ] {
        let text = format!("---\ntools: [t]\naction: {action}\n---\nCafé");
        let latin1: Vec<u8> = text.chars().map(|c| c as u8).collect();
        let (rule, problems) = parse("r.md", &latin1);
        let [problem] = &problems[..] else { panic!("{problems:#?}") };
        assert_eq!((problem.severity, &*problem.source, problem.line), (severity, "r.md", 5));
        assert_eq!(problem.help, "save it as UTF-8");
        let body = rule.map(|rule| rule.body);
        assert_eq!(body.as_deref(), (action == "brief").then_some("Caf\u{fffd}"));
    }
}

#[test]
fn utf16_without_a_byte_order_mark_is_not_guessed() {
    let text: String = "Text".chars().flat_map(|letter| [letter, '\0']).collect();
    check_problem(&text, Severity::Error, 1, "save it as UTF-8");
}

#[test]
fn descriptions_are_read_in_every_yaml_style_and_outside_it() {
    for (written, expected) in [
        ("\"A \\\"b\\\"\"", "A \"b\""),
        (">-\n  Folded\n  text", "Folded text"),
        ("[WIP] Use: with care", "[WIP] Use: with care"),
        ("\"Quoted\" at the start", "\"Quoted\" at the start"),
        ("", ""),
    ] {
        assert_eq!(
            load("r.md", format!("---\ndescription: {written}\n---\nText")).description,
            expected
        );
    }
}

#[test]
fn a_horizontal_rule_at_the_top_is_not_front_matter() {
    let text = "---\nJust some words that follow a line.\n---\nMore.";
    assert_eq!(load("r.md", text).body, text);
}

#[test]
fn other_tools_files_keep_their_own_meaning() {
    for (location, front_matter, always, paths) in [
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: false", false, "*.ts"),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", true, ""),
        (".cursor/rules/a.mdc", "globs:", false, ""),
        (".github/instructions/a.instructions.md", "applyTo: '**/*.py'", false, "**/*.py"),
        (".github/copilot-instructions.md", "", true, ""),
        (".claude/rules/a.md", "", true, ""),
        (".claude/rules/a.md", "paths: src/**", false, "src/**"),
        (".clinerules/a.md", "", true, ""),
        (".kiro/steering/a.md", "", true, ""),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: '*.go'", false, "*.go"),
        (".kiro/steering/a.md", "inclusion: manual", false, ""),
        (".windsurf/rules/a.md", "trigger: always_on", true, ""),
        (".windsurf/rules/a.md", "trigger: model_decision\nglobs: *.ts", false, ""),
        (".continue/rules/a.md", "", true, ""),
        (".continue/rules/a.md", "alwaysApply: false", false, ""),
        (".claude/skills/a/SKILL.md", "name: a", false, ""),
        ("AGENTS.md", "", true, ""),
        (".claude/CLAUDE.md", "", true, ""),
        ("web/app/AGENTS.md", "", false, "web/app/**"),
    ] {
        let text = if front_matter.is_empty() {
            "Text".to_owned()
        } else {
            format!("---\n{front_matter}\n---\nText")
        };
        let rule = load(location, text);
        let own_paths: String = rule.scope.lists()[0].1.concat();
        assert_eq!((rule.always, &*own_paths), (always, paths), "{location} {front_matter}");
    }
}

#[test]
fn a_bad_regex_or_glob_is_an_error_on_its_own_line() {
    check_problem(
        "---\nwhen:\n  a: ok\n  sql: '(drop'\n---\nText",
        Severity::Error,
        4,
        "bad regex for `sql`: unclosed group",
    );
    check_problem("---\nwhen: { a: 'x{9999}{9999}' }\n---\nText", Severity::Error, 2, "too large");
    check_problem(
        "\n---\npaths:\n  - a\n  - 'b/{c'\n---\nText",
        Severity::Error,
        5,
        "bad glob `b/{c`",
    );
    check_problem("---\ntools: ['a/[']\n---\nText", Severity::Error, 2, "bad glob");
}

#[test]
fn a_regex_in_double_quotes_is_not_silently_misread() {
    check_problem(
        "---\nwhen: { sql: \"\\bdrop\\b\" }\n---\nText",
        Severity::Error,
        2,
        "single quotes",
    );
    check_problem("---\nwhen: { id: \"\\d+\" }\n---\nText", Severity::Error, 2, "single quotes");
}

#[test]
fn what_is_ambiguous_or_half_written_is_an_error() {
    check_problem("---\ntools: [a]\n# Text", Severity::Error, 1, "never closed");
    check_problem("---\ntools: [a, b\n---\nText", Severity::Error, 2, "never closed");
    check_problem(
        "---\nalways: true\nAlways: false\n---\nText",
        Severity::Error,
        3,
        "already set on line 2",
    );
    check_problem("---\nalways: sometimes\n---\nText", Severity::Error, 2, "`true` or `false`");
    check_problem("---\nwhen: drop\n---\nText", Severity::Error, 2, "a regex for each argument");
    check_problem("\x01\0\0\0\0\0", Severity::Error, 1, "not a text file");
}

#[test]
fn a_likely_misspelling_is_a_warning() {
    check_problem(
        "---\nweight: 3\ntool: [a]\n---\nText",
        Severity::Warning,
        3,
        "did you mean `tools`?",
    );
    check_problem("---\npriority: 11\n---\nText", Severity::Warning, 2, "from 1 to 10");
}

#[test]
fn a_rule_that_was_meant_to_stop_calls_is_never_ignored() {
    for action in ["action: block", "action:", "actoin: deny"] {
        check_problem(
            &format!("---\ntools: [a]\n{action}\n---\nText"),
            Severity::Fatal,
            3,
            "action",
        );
    }
    check_problem(
        "# Title\n---\naction: deny\n---\nText",
        Severity::Fatal,
        3,
        "outside the front matter",
    );
    check_problem(
        "+++\naction = \"deny\"\n+++\nText",
        Severity::Fatal,
        2,
        "outside the front matter",
    );
    assert_eq!(load("r.md", "---\ntools: a\nAction: “DENY” \n---\nText").action, Action::Deny);
    assert_eq!(load("r.md", "---\naction: brief\n---\nText").body, "Text");
}

#[test]
fn keys_behind_a_doubled_line_or_a_pasted_code_fence_are_reported() {
    for text in [
        "---\n---\nglobs: a\n---\nText",
        "```markdown\n---\nglobs: a\n---\nText\n```",
        "---\n```yaml\nglobs: a\n```\n---\nText",
    ] {
        check_problem(text, Severity::Warning, 3, "outside the front matter");
    }
    assert_eq!(parse("r.md", b"Like this:\n```\n---\nglobs: a\n---\n```").1, []);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    #[test]
    fn any_front_matter_gives_a_rule_or_a_problem_on_one_of_its_lines(
        front_matter in r#"((when|tools|paths|description|always|é): ?|[\[\]{}'"“,:*&|>#\\é]|a|- |\n|\n  |\t){0,24}"#,
    ) {
        let text = format!("---\n{front_matter}\n---\nText");
        let (rule, problems) = parse("r.md", text.as_bytes());
        prop_assert_eq!(rule.is_none(), problems.iter().any(|problem| problem.severity >= Severity::Error));
        prop_assert!(problems.iter().all(|problem| problem.excerpt.is_some()));
    }

    #[test]
    fn any_bytes_give_a_rule_or_a_problem(bytes in any::<Vec<u8>>()) {
        let (rule, problems) = parse("r.md", &bytes);
        prop_assert!(rule.is_some() || !problems.is_empty());
    }
}

#[test]
fn groups_are_a_list_that_cannot_be_empty() {
    assert_eq!(
        load("r.md", "---\ngroups: [dba, scope:db.write]\n---\nText").groups,
        ["dba", "scope:db.write"]
    );
    check_problem("---\ngroups: []\n---\nText", Severity::Error, 2, "`groups` is empty");
    check_problem("---\ngroup: dba\n---\nText", Severity::Warning, 2, "did you mean `groups`?");
}
