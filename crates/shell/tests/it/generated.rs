//! A command wrapped in random nestings of the shell's constructs is always found, and the same
//! text as data never is. Real bash runs each line too, which shows that the generator is right.
//! The command is a stand-in that only records its arguments.

#![cfg(unix)]
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "bash is the oracle")]

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use briefgate_shell::CommandPattern;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::effects;

const PATTERN: &str = "stand-in push --force";

const SPELLINGS: &[&str] = &[
    "stand-in push --force",
    "'stand-in' \"push\" --for\\ce",
    "stand-in push \\\n  --force",
    "v=--force; stand-in push $v",
    "stand-in {push,--force}",
    "stand-in >/dev/null push $'--\\x66orce'",
    "$(echo stand-in) push --force",
];

/// In these, `CODE` is the inner text as it is, `'CODE'` and `"CODE"` are that text in quotes, and
/// `TAG` is a word that it does not have.
const RUNNING: &[&str] = &[
    "true; CODE",
    "true && { CODE\n}",
    "false || { CODE\n}",
    "# it's a comment\nCODE",
    "echo $((1<<2))\nCODE",
    "( CODE\n)",
    "{ CODE\n} | cat",
    "true | { CODE\n}",
    "{ CODE\n} & wait",
    "! { CODE\n}",
    "true; time { CODE\n}",
    "if true; then CODE\nfi",
    "if false; then :; else CODE\nfi",
    "if CODE\nthen :; fi",
    "for i in 1; do CODE\ndone",
    "while :; do CODE\nbreak; done",
    "case a in b) :;; a) CODE\n;; esac",
    "fTAG() { CODE\n}; fTAG",
    "echo $( CODE\n)",
    "echo \"it's $( CODE\n)\"",
    "w=$( CODE\n)",
    ": ${unset:-$( CODE\n)}",
    "[[ -n $( CODE\n) ]]",
    "cat <( CODE\n)",
    "cat <<TAG\nit's $( CODE\n)\nTAG",
    "bash -c 'CODE'",
    "bash -uc \"CODE\"",
    "eval 'CODE'",
    "eval \"CODE\"",
    "bash <<'TAG'\nCODE\nTAG",
    "cat <<'TAG' | bash\nCODE\nTAG",
    "bash <<< 'CODE'",
    "printf '%s\\n' 'CODE' | bash",
    "env A=1 nice -n 1 bash -c 'CODE'",
    "command bash -c 'CODE'",
    "echo 1 | xargs bash -c 'CODE'",
    "( trap 'CODE' EXIT )",
];

const INERT: &[&str] = &[
    "echo 'CODE'",
    "echo \"CODE\"",
    "w='CODE'",
    "#CODE",
    "true #CODE",
    "cat <<'TAG'\nCODE\nTAG",
    "cat <<< 'CODE'",
    "echo \"$(cat <<'TAG'\nCODE\nTAG\n)\"",
    "bash -c : 'CODE'",
];

fn wrap(inner: &str, (level, template): (usize, &&str)) -> String {
    let template = template.replace("TAG", &format!("TAG{level}"));
    let escaped = |text: String, special| text.replace(special, &format!("\\{special}"));
    let forms = [
        ("'CODE'", format!("'{}'", inner.replace('\'', "'\\''"))),
        ("\"CODE\"", format!("\"{}\"", "\\\"$`".chars().fold(inner.to_owned(), escaped))),
        ("#CODE", format!("# {}\n:", inner.replace('\n', "\n# "))),
        ("CODE", inner.to_owned()),
    ];
    let (marker, text) =
        forms.iter().find(|(marker, _)| template.contains(marker)).expect("a marker");
    template.replace(marker, text)
}

/// Whether the line succeeds in bash, and the words of each call of the stand-in. That fails if its
/// second word is `fails`.
fn run_in_bash(line: &str) -> std::io::Result<(bool, Vec<String>)> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (stand_in, record) = (folder.path().join("stand-in"), folder.path().join("record"));
    std::fs::write(&stand_in, "#!/bin/sh\necho \"$@\" >> \"$RECORD\"\n[ \"$2\" != fails ]\n")?;
    std::fs::set_permissions(&stand_in, std::fs::Permissions::from_mode(0o755))?;
    std::fs::write(&record, "")?;
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap_or_default());
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(&folder).stdin(Stdio::null());
    let status = bash.env_clear().env("PATH", path).env("RECORD", &record).output()?.status;
    Ok((status.success(), std::fs::read_to_string(record)?.lines().map(str::to_owned).collect()))
}

fn runner() -> TestRunner {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    TestRunner::new(Config { cases: config.cases.max(1000), ..config })
}

#[test]
fn a_nested_command_always_matches_and_the_same_text_as_data_never_does() {
    let pattern = CommandPattern::parse(PATTERN).unwrap();
    let levels = || prop::collection::vec(select(RUNNING), 0..4);
    let lines = (select(SPELLINGS), levels(), prop::option::of(select(INERT)), levels());
    let result = runner().run(&lines, |(command, inner, inert, outer)| {
        let templates = inner.iter().chain(&inert).chain(&outer).enumerate();
        let line = templates.fold(command.to_owned(), |inner, level| wrap(&inner, level));
        let is_run = run_in_bash(&line)?.1.iter().any(|words| words == "push --force");
        prop_assert_eq!(is_run, inert.is_none(), "bash disagrees on:\n{}", line);
        let effects = effects(&line);
        let is_match = effects.commands.iter().any(|command| pattern.matches(command, None));
        prop_assert_eq!((is_match, effects.passed_limit), (inert.is_none(), None), "\n{}", line);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

/// In these, `A` and `B` are inner lists, and `'A'` is one in quotes.
#[rustfmt::skip]
const JOINING: &[&str] = &[
    "A && B", "A || B", "A; B", "A\nB", "{ A; } && { B; }", "{ A; } || { B; }", "! { A; }", "( A )",
    "{ A; } | { B; }", "{ A; } & wait", "A || exit 1; B", "A || exit; B", "A && exit 0; B",
    "A || false", "set -e; A; B", "set +e; A", "set -o pipefail; { A; } | { B; }",
    "if A; then B; fi", "if ! { A; }; then exit 1; fi; B", "if A; then :; else B; fi",
    "if false; then :; elif A; then B; else false; fi", "for i in 1 2; do A; done; B",
    "while A; do B; break; done", "case a in b) A;; esac; B", "v=$( A ) && B", "echo $( A ); B",
    "F() { A || return 1; B; }; F", "F() { A && return; B; }; F", "bash -c 'A'", "bash -ec 'A'",
    "eval 'A'", "env timeout 9 bash -c 'A'", "exec bash -c 'A'", "trap 'exit 0' EXIT; A",
    "cd nowhere; A", "{ A; } < nowhere; B",
];

fn joined(template: &str, one: &str, other: &str) -> String {
    let quoted = format!("'{}'", one.replace('\'', "'\\''"));
    // A function that is defined within another needs a name of its own.
    let template = template.replace('F', &format!("f{}", one.len() + other.len()));
    template.replace("'A'", &quoted).replace('A', one).replace('B', other)
}

#[test]
fn what_is_said_to_have_succeeded_has_succeeded_in_bash() {
    let call = select(&["stand-in # works", "stand-in # fails"][..]).prop_map(str::to_owned);
    let lines = call.prop_recursive(4, 12, 2, |inner| {
        (select(JOINING), inner.clone(), inner).prop_map(|(form, a, b)| joined(form, &a, &b))
    });
    let result = runner().run(&lines, |line| {
        let number = |line: String, at: usize| line.replacen('#', &at.to_string(), 1);
        let line = &(0..line.matches('#').count()).fold(line.clone(), number);
        let (has_succeeded, calls) = run_in_bash(line)?;
        let effects = effects(line);
        let stand_ins = effects.commands.iter().enumerate();
        let stand_ins =
            stand_ins.filter(|(_, it)| it.words.first().is_some_and(|w| w == "stand-in"));
        let stand_ins = Vec::from_iter(stand_ins.map(|(at, it)| (at, it.words[1..].join(" "))));
        let turn = |words: &String| calls.iter().position(|call| call == words);
        for (index, words) in &stand_ins {
            let success = turn(words).filter(|_| words.ends_with("works"));
            if has_succeeded && effects.doubt_about(*index).is_none() {
                prop_assert!(success.is_some(), "{} in:\n{}", words, line);
            }
            for (_, later) in stand_ins.iter().filter(|(_, later)| turn(later).is_some()) {
                let mut copies = stand_ins.iter().filter(|(_, copy)| copy == later);
                if copies.all(|(copy, _)| effects.has_succeeded_before(*index, *copy)) {
                    let is_before = success.is_some() && success < turn(later);
                    prop_assert!(is_before, "{} before {} in:\n{}", words, later, line);
                }
            }
        }
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
