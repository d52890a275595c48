//! From a shell line to its commands and files: no line crashes us or takes long, and none hides a
//! command that comes before it.

#![no_main]

use std::sync::LazyLock;

use briefgate_shell::{Analysis, CommandPattern, Effects, NoSystem};

static PATTERN: LazyLock<CommandPattern> =
    LazyLock::new(|| CommandPattern::parse("git push --force|-f").unwrap());

// The fuzzer's own hook would abort on the parser's panics, which we catch.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |line: &str| {
    let alone = effects(line);
    assert!(alone.files().all(|file| file.path.starts_with('/') && !file.path.contains("/../")));
    alone.commands.iter().for_each(|command| _ = PATTERN.matches(command, None));

    let after = effects(&format!("git push -f\n{line}"));
    let is_found = after.commands.iter().any(|command| PATTERN.matches(command, None));
    assert!(is_found || after.passed_limit.is_some());
});

fn effects(line: &str) -> Effects {
    let mut analysis = Analysis::new(&NoSystem);
    analysis.shell_line("/project", line);
    analysis.finish()
}
