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

/// Whether bash calls the stand-in with the pattern's words.
fn bash_runs_it(line: &str) -> std::io::Result<bool> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (stand_in, record) = (folder.path().join("stand-in"), folder.path().join("record"));
    std::fs::write(&stand_in, "#!/bin/sh\necho \"$@\" >> \"$RECORD\"\n")?;
    std::fs::set_permissions(&stand_in, std::fs::Permissions::from_mode(0o755))?;
    std::fs::write(&record, "")?;
    let path = format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap_or_default());
    let mut bash = Command::new("bash");
    bash.args(["-c", line]).current_dir(&folder).stdin(Stdio::null());
    bash.env_clear().env("PATH", path).env("RECORD", &record).output()?;
    Ok(std::fs::read_to_string(record)?.lines().any(|words| words == "push --force"))
}

#[test]
fn a_nested_command_always_matches_and_the_same_text_as_data_never_does() {
    let pattern = CommandPattern::parse(PATTERN).unwrap();
    let levels = || prop::collection::vec(select(RUNNING), 0..4);
    let lines = (select(SPELLINGS), levels(), prop::option::of(select(INERT)), levels());
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(Config { cases: config.cases.max(1000), ..config });
    let result = runner.run(&lines, |(command, inner, inert, outer)| {
        let templates = inner.iter().chain(&inert).chain(&outer).enumerate();
        let line = templates.fold(command.to_owned(), |inner, level| wrap(&inner, level));
        prop_assert_eq!(bash_runs_it(&line)?, inert.is_none(), "bash disagrees on:\n{}", line);
        let effects = effects(&line);
        let is_match = effects.commands.iter().any(|command| pattern.matches(command, None));
        prop_assert_eq!((is_match, effects.passed_limit), (inert.is_none(), None), "\n{}", line);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
