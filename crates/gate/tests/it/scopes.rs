use briefgate_gate::{MatchKind, Root, RuleSet};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{call, first_briefing, full, rules, seeded};

fn applies(scope: &str, tool: &str, arguments: Value) -> bool {
    let rules = rules(&[("r", &format!("---\n{scope}\n---\nText."))]);
    rules.select(&call(tool, &arguments)).matches.iter().any(|found| found.kind == MatchKind::Scope)
}

#[track_caller]
fn check(scope: &str, matching: &[Value], others: &[Value]) {
    matching
        .iter()
        .for_each(|a| assert!(applies(scope, "s/t", a.clone()), "{scope} should match {a}"));
    others
        .iter()
        .for_each(|a| assert!(!applies(scope, "s/t", a.clone()), "{scope} should not match {a}"));
}

#[test]
fn tools_are_globs_on_server_and_name() {
    let scope = r#"tools: [postgres/query, "mysql/*", "drop_*"]"#;
    for (tool, expected) in [
        ("postgres/query", true),
        ("postgres/query_plan", false),
        ("sqlite/query", false),
        ("mysql/anything", true),
        ("any/drop_table", true),
    ] {
        assert_eq!(applies(scope, tool, json!({})), expected, "{tool}");
    }
}

#[test]
fn the_server_part_is_ignored_for_a_server_with_no_name() {
    assert!(applies("tools: [postgres/query]", "query", json!({})));
    assert!(!applies("tools: [postgres/query]", "other", json!({})));
}

#[test]
fn every_key_of_when_must_match_and_a_missing_argument_never_does() {
    check(
        r"when: { sql: '(?i)\bdrop\b', db: '.*' }",
        &[json!({"sql": "DROP TABLE a", "db": ""})],
        &[
            json!({"sql": "DROP TABLE a"}),
            json!({"sql": "dropped", "db": "a"}),
            json!({"sql": "drop", "db": null}),
        ],
    );
}

#[test]
fn when_reads_numbers_booleans_arrays_and_dotted_paths() {
    check(
        "when:\n  options.force: true\n  count: '^1\\.5$'\n  items:\n    env: ^prod$",
        &[
            json!({"options": {"force": true}, "count": 1.5, "items": [{"env": "dev"}, {"env": "prod"}]}),
        ],
        &[json!({"force": true, "count": 1.5, "items": [{"env": "prod"}]})],
    );
    check("when: { '*': secret }", &[json!({"a": {"b": ["a secret"]}})], &[json!({"secret": "x"})]);
    check("when: { b: x }", &[json!({"b": "x"})], &[json!({"a": {"b": "x"}}), json!({"ab": "x"})]);
}

#[test]
fn when_sees_all_of_a_long_value() {
    check("when: { sql: DROP }", &[json!({"sql": " ".repeat(1 << 20) + "DROP"})], &[]);
}

#[test]
fn unless_excludes_only_when_all_its_keys_match() {
    check(
        "tools: [t]\nunless: { database: '^dev_', dry: true }",
        &[json!({}), json!({"database": "dev_a"})],
        &[json!({"database": "dev_a", "dry": true})],
    );
}

#[test]
fn a_glob_matches_a_path_however_it_is_spelled() {
    let spellings = [
        "migrations/1.sql",
        "./migrations/a/1.sql",
        "/project/migrations/1.sql",
        "src/../migrations/1.sql",
        "migrations\\1.sql",
        "file:///project/migr%61tions/1.sql",
        "migrations",
        "migrations/my file.sql",
        "../project/migrations/1.sql",
    ];
    let others = [
        "src/migrations/1.sql",
        "/elsewhere/migrations/1.sql",
        "migrations/../1.sql",
        "/project2/migrations/1",
    ];
    let arguments =
        |paths: &[&str]| paths.iter().map(|path| json!({"files": [path]})).collect::<Vec<_>>();
    check("paths: ['migrations/**']", &arguments(&spellings), &arguments(&others));
}

#[test]
fn only_a_glob_that_starts_with_two_stars_matches_outside_the_root() {
    check(
        "paths: ['**/*.tf']",
        &[json!({"p": "/etc/a.tf"}), json!({"p": "a.tf"})],
        &[json!({"p": "https://a.b/a.tf"})],
    );
    check(
        "paths: ['*.tf']",
        &[json!({"p": "a.tf"})],
        &[json!({"p": "/a.tf"}), json!({"p": "infra/a.tf"})],
    );
}

#[test]
fn two_stars_before_an_ending_cross_folders() {
    let path = |path: &str| json!({"p": path});
    check("paths: '**.go'", &[path("a.go"), path("cmd/x/a.go")], &[path("a.gox")]);
    check("paths: 'src/**.ts'", &[path("src/a.ts"), path("src/b/a.ts")], &[path("a.ts")]);
}

#[test]
fn paths_are_found_in_shell_commands_and_patch_headers() {
    check(
        "paths: ['**/*.sql']",
        &[
            json!({"command": "cat 'my file.sql'|wc"}),
            json!({"command": "echo x >a.sql;ls"}),
            json!({"command": "psql --file=a.sql -q"}),
            json!({"cmd": "bash -lc \"rm a.sql && ls\""}),
            json!({"command": "*** Begin Patch\n*** Update File: db/a.sql\n+x\n*** End Patch"}),
            json!({"patch": "--- a/db/a.sql\t2020\n+++ b/db/a.sql\t2021\n@@\n"}),
        ],
        &[json!({"command": "cat >notes.md <<'END'\nrun a.sql now\nEND"})],
    );
}

#[test]
fn text_inside_content_is_no_path() {
    check(
        "paths: ['**/*.sql']",
        &[],
        &[json!({"content": "see a.sql"}), json!({"anything": "one\na.sql"})],
    );
}

#[test]
fn a_star_stays_in_its_folder_and_each_choice_in_braces_covers_its_own() {
    let [top, deep, inside] = ["~/a", "~/a/b.txt", "a/b/c"].map(|path| json!({"path": path}));
    check("writes: ['~/*']", &[top], &[deep]);
    check("writes: ['{a/b,c/*}']", std::slice::from_ref(&inside), &[]);
    check("writes: ['*']", &[inside], &[]);
}

#[test]
fn a_catch_all_glob_is_no_scope() {
    check("paths: ['**/*']", &[], &[json!({"path": "a.txt"})]);
}

#[test]
fn a_rule_whose_scope_does_not_match_is_not_sent_in_full_however_well_its_text_does() {
    let rules =
        rules(&[("kitchen", "---\ntools: [other]\nkeywords: [kitchen]\n---\nKitchen lights.")]);
    let briefing = first_briefing(&rules, &call("lights", &json!({"room": "kitchen"})), 8192);
    assert!(full(&rules, &briefing).is_empty());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_path_at_the_start_of_a_command_is_found_whatever_follows(rest in r#"[a-c \n'"\\<>|;=$(-]{0,40}"#) {
        let arguments = json!({"command": format!("rm db/a.sql {rest}")});
        prop_assert!(applies("paths: ['db/*.sql']", "t", arguments));
    }

    #[test]
    fn the_quick_test_before_a_glob_never_hides_a_match(
        glob in r"(a|b|/|\*|\*\*/|\?|\{a,b/\}|\[ab\]){1,6}b",
        path in "[ab]{1,3}(/[ab]{1,3}){0,2}",
    ) {
        prop_assume!(!glob.starts_with('/'));
        let plain = globset::GlobBuilder::new(&glob).literal_separator(true).build().unwrap().compile_matcher();
        prop_assert_eq!(applies(&format!("paths: ['{glob}']"), "t", json!({"p": path})), std::path::Path::new(&path).ancestors().take(if glob.rsplit('/').next().unwrap().contains('*') { 1 } else { 9 }).any(|it| plain.is_match(it)));
    }
}

#[test]
fn a_path_matches_however_it_is_spelled() {
    let long = format!("{}migrations/1.sql", "a/../".repeat(2000));
    let spellings = [
        "./migrations//1.sql",
        "docs/../migrations/1.sql",
        "../project/migrations/1.sql",
        r"docs\..\migrations\1.sql",
        "file:/project/migrations/1.sql",
        "FILE://LOCALHOST/project/%6Digrations/1.sql?v=1#top",
        "x\n/../migrations/1.sql",
        "xy://../migrations/1.sql",
        &long,
    ];
    let commands = [
        "cd docs && rm ../migrations/1.sql",
        "rm $PWD/migrations/1.sql",
        r"rm migra\tions/1.sql",
        "eval 'rm migrations/1.sql'",
    ];
    let mut calls: Vec<Value> = spellings.map(|path| json!({"path": path})).into();
    calls.extend(commands.map(|command| json!({"command": command})));
    calls.push(json!({"command": "rm 1.sql", "workdir": "/project/migrations"}));
    check(
        "paths: [migrations/*.sql]",
        &calls,
        &[json!({"path": "https://a.example/migrations/1.sql"})],
    );
}

#[test]
fn a_project_on_windows_matches_its_paths_in_each_spelling() {
    let (rule, _) = crate::parse("r.md", b"---\npaths: [db/**]\n---\nText");
    let rules = RuleSet::new(vec![rule.unwrap().into()], Root::new([r"C:\work\shop"]));
    for (path, expected) in [
        (r"C:\work\shop\db\a.sql", true),
        ("c:/work/shop/db/a.sql", true),
        ("file:///c%3A/work/shop/db/a.sql", true),
        (r".\db\a.sql", true),
        (r"D:\work\shop\db\a.sql", false),
    ] {
        let matches = rules.select(&call("t", &json!({"path": path}))).matches;
        assert_eq!(matches.iter().any(|found| found.kind == MatchKind::Scope), expected, "{path}");
    }
}

#[test]
fn built_in_tools_have_their_own_name_and_one_that_serves_every_client() {
    for (scope, tool, expected) in [
        ("native/shell", "native/Bash", true),
        ("native/shell", "native/run_shell_command", true),
        ("native/Bash", "native/Bash", true),
        ("native/edit", "native/apply_patch", true),
        ("native/read", "native/Write", false),
        ("edit", "files/write_file", false),
        ("native/*", "read", false),
    ] {
        assert_eq!(
            applies(&format!("tools: [\"{scope}\"]"), tool, json!({})),
            expected,
            "{scope} {tool}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..seeded() })]

    /// A regex is compiled only for a text that has a chance, and that must never lose a match.
    #[test]
    fn when_agrees_with_the_regex_library(
        pattern in r"(\(\?i\))?(\\b|\^|[skSé] ?|sk[?*+]|\(s\|kk\|\)|\[sé\]|\.|\\w|\||\$){1,6}",
        text in "[skSKſKéÉ x]{0,8}",
    ) {
        let expected = regex::Regex::new(&pattern).unwrap().is_match(&text);
        prop_assert_eq!(applies(&format!("when: {{a: '{pattern}'}}"), "t", json!({"a": text})), expected);
    }

    /// A glob is compiled only for a text that has a chance, and that must never lose a match.
    #[test]
    fn tools_and_paths_agree_with_the_glob_library(
        long in "(a_long_beginning)?",
        globs in prop::collection::vec(r"[abé]{1,3}(\*|\?|\{a,b\})?[ab]?", 1..5),
        name in "[abé]{1,4}",
    ) {
        let name = format!("{long}{name}");
        let mut files = Vec::new();
        let mut expected = Vec::new();
        for (number, glob) in globs.iter().map(|own| format!("{long}{own}")).enumerate() {
            for key in ["paths", "tools"] {
                files.push((format!("{number}{key}"), format!("---\n{key}: ['{glob}']\naction: deny\n---\nNo.")));
                let is_match = globset::Glob::new(&glob).unwrap().compile_matcher().is_match(&name);
                expected.extend(is_match.then_some(files.len() - 1));
            }
        }
        let rules = rules(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
        let matches = rules.select(&call(&name, &json!({"path": name}))).matches;
        let mut found = Vec::from_iter(matches.iter().filter(|own| own.kind == MatchKind::Scope).map(|own| own.rule));
        found.sort_unstable();
        prop_assert_eq!(found, expected);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// An `explain` of the scope tries it in full, with no sieve before it.
    #[test]
    fn no_scope_that_matches_is_sifted_out(
        key in "(paths|reads|writes|deletes)",
        globs in prop::collection::vec(r"!?(a|b|\*|\*\*|\{a,b\})(/(a|b|\*|\*\*)){0,2}", 1..3),
        tool in r"(Bash|B\*|Ba\*|\*|shell|\{Bash,x\}|native/sh\*|Read)",
        line in r"(cat|rm -r|mv x|grep -r x|touch|find . -delete -name) (\.|a|b|\$X|\.\.)(/(a|b|\*)){0,3}",
    ) {
        let text = format!("---\ntools: ['{tool}']\n{key}: {globs:?}\n---\nText.");
        let (rules, call) = (rules(&[("r", &text)]), call("native/Bash", &json!({"command": line})));
        let reasons = rules.reasons(&rules.select(&call), Some(&call), 0);
        let matches = !reasons.iter().any(|reason| reason.starts_with("out of scope"));
        prop_assert_eq!(rules.match_scopes(&call).rules().len(), usize::from(matches));
    }
}
