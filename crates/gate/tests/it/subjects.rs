use briefgate_gate::masked_line;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{call, rules, seeded};

fn subject(scope: &str, tool: &str, arguments: Value) -> String {
    let rules = rules(&[("r", &format!("---\n{scope}\n---\nText."))]);
    let call = call(tool, &arguments);
    let matches = rules.match_scopes(&call);
    call.subject(rules.root(), matches.rules().iter().map(|&rule| &rules[rule]))
}

#[track_caller]
fn check_lines(scope: &str, cases: &[(&str, &str)]) {
    for (line, expected) in cases {
        assert_eq!(subject(scope, "native/Bash", json!({"command": line})), *expected, "{line}");
    }
}

#[test]
fn a_shell_line_gives_its_programs_subcommands_and_paths() {
    check_lines(
        "priority: 1",
        &[
            ("cargo +nightly test -q && git -C app push origin main", "cargo test; git push"),
            ("gh pr create --title 'A title'", "gh pr create"),
            ("npm run build", "npm run build"),
            ("git status; git status", "git status"),
            ("cat /project/src/a.rs | wc -l > /tmp/n", "cat src/a.rs; wc /tmp/n"),
            ("sudo rm -r build", "sudo rm build"),
            ("python tools/a.py", "python tools/a.py"),
            ("$TOOL go", "…"),
        ],
    );
}

#[test]
fn no_other_word_of_a_line_is_kept() {
    check_lines(
        "priority: 1",
        &[
            ("login swordfish", "login"),
            ("mytool --user ann@example.com sword.fish a/b", "mytool"),
            ("vault login swordfish", "vault login"),
            ("cargo --unknown login swordfish", "cargo"),
            ("redis-cli auth swordfish", "redis-cli"),
            ("PASS=swordfish mysql -pswordfish shop", "mysql"),
            ("git commit -m swordfish # swordfish", "git commit"),
            ("echo swordfish > notes.txt", "echo notes.txt"),
            ("cat > a <<EOF\nswordfish\nEOF", "cat a"),
            ("rg --unknown x swordfish", "rg"),
            ("npx --token swordfish tool", "npx [secret]"),
            ("uv run --new-flag swordfish tool", "uv run [secret]"),
            ("AKIAIOSFODNN7EXAMPLE1", "[secret]"),
            ("curl -d to=ann@example.com", "curl"),
            ("curl https://ann:swordfish@example.com/a?key=swordfish", "curl"),
            ("echo 'unclosed\nswordfish", "echo"),
            ("touch ghp_Canary7Zq4Xw9Lm2Vb8Rt5Yk3Nd6Hs1Jf0Pc", "touch [secret]"),
        ],
    );
}

#[test]
fn the_words_that_a_rule_matched_are_kept_without_their_values() {
    check_lines(
        "commands: ['git push --force|-f', 'git push +*', 'mysql -p', 'deploy * prod']",
        &[
            ("git push -fu origin main", "git push -f"),
            ("git push origin +main; git pull -f", "git push +main; git pull"),
            ("mysql -p swordfish", "mysql -p"),
            ("deploy swordfish prod", "deploy prod"),
        ],
    );
    check_lines("when: {command: 'reset.*--hard'}", &[("git reset --hard x", "git reset --hard")]);
    check_lines("reads: ['**/.env']", &[("mytool .env other.txt", "mytool .env")]);
}

#[test]
fn another_tool_gives_only_its_paths_and_commands() {
    let patch =
        "*** Begin Patch\n*** Add File: a.txt\n+swordfish\n*** Delete File: b\n*** End Patch";
    for (tool, arguments, expected) in [
        ("native/Write", json!({"file_path": "/project/a.rs", "content": "a.b"}), "a.rs"),
        ("native/apply_patch", json!({"command": patch}), "a.txt; b"),
        ("files/read", json!({"paths": ["a", "/etc/hosts"], "note": "a/b.c"}), "a; /etc/hosts"),
        ("box/run", json!({"command": "git push origin"}), "git push"),
        ("db/query", json!({"sql": "select 1", "email": "ann@example.com", "path": 7}), ""),
    ] {
        assert_eq!(subject("priority: 1", tool, arguments), expected, "{tool}");
    }
    let moving = json!({"source": "db/a.sql", "owner": "ann@example.com"});
    assert_eq!(subject("deletes: ['db/**']", "files/move_file", moving), "db/a.sql");
}

#[test]
fn a_subject_is_short_whatever_the_call() {
    let line = String::from_iter((0..500).map(|n| format!("touch some-folder/file-{n};")));
    let subject = subject("priority: 1", "native/Bash", json!({"command": line}));
    assert!(subject.len() < 410 && subject.ends_with('…'), "{subject}");
}

#[test]
fn masking_hides_secrets_and_leaves_the_rest_as_it_was() {
    for marked in [
        "git push --force origin main && echo 'done: a=b' > ./x.txt",
        "mkdir -p build; ssh -p 22 host",
        "API_KEY=«swordfish» deploy --token «swordfish» --to prod",
        "deploy --password «'two words'» now",
        "curl -H 'Authorization: «Bearer swordfish»' -u ann:«swordfish» https://example.com",
        "psql postgres://«ann:swordfish»@db/shop",
        "mysql -u root -p«swordfish» shop",
        "ALTER USER ann IDENTIFIED BY «'swordfish'»",
        "psql -c \"ALTER USER ann PASSWORD «'swordfish'»\"",
        "use «ghp_Canary7Zq4Xw9Lm2Vb8Rt5Yk3Nd6Hs1Jf0Pc» here",
    ] {
        let pieces = marked.split(['«', '»']).enumerate();
        let expected = pieces.map(|(place, piece)| if place % 2 == 0 { piece } else { "[secret]" });
        assert_eq!(masked_line(&marked.replace(['«', '»'], "")), String::from_iter(expected));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_labelled_secret_is_masked_among_any_text(
        before in "[a-zé0-9 =:/@;&.\n-]{0,40}",
        after in "[a-zé0-9 =:/@;&.'\"\n-]{0,40}",
    ) {
        let masked = masked_line(&format!("{before} password=SWORDFISH {after}"));
        prop_assert!(!masked.contains("SWORDFISH"), "{masked}");
    }
}
