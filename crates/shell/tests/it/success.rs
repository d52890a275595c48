//! What a line's success shows, and what has succeeded when a command starts.

use briefgate_shell::{Access, Analysis, Doubt, Effects, Extent, NoSystem};

use crate::effects;

fn indices(effects: &Effects, program: &str) -> Vec<usize> {
    let is_it = |at: &usize| effects.commands[*at].words.first().is_some_and(|it| it == program);
    (0..effects.commands.len()).filter(is_it).collect()
}

#[test]
fn a_command_counts_only_where_the_lines_success_implies_its_own() {
    use Doubt::*;
    #[rustfmt::skip]
    let cases: &[(Option<Doubt>, &[&str])] = &[
        (None, &[
            "a", "a && b", "b && a", "b; a", "b | a", "a > log 2>&1", "(cd app && a)", "{ a; } && b",
            "cd nowhere; a", "set -o pipefail; a | tail", "set -euo pipefail\na | tail\nb",
            "set -o pipefail && a 2>&1 | tee log | tail", "set -e; a; b", "bash -ec 'a; b'",
            "bash -o pipefail -c 'a | b'", "a || exit 1; b", "a || exit $?; b", "a; exit",
            "a || { echo no; exit 1; }; b", "if ! a; then exit 1; fi", "v=$(a) && b", "sh -c a",
            "f() { a || return 1; b; }; f", "sudo env A=1 timeout 9 a", "npx a", "uv run a",
            "python -m a", "exec a", "trap 'rm t' EXIT; a", "source env && a",
        ]),
        (Some(Piped), &["a | tail", "set -e; a | tail; b", "set -o pipefail; sh -c 'a | b'"]),
        (Some(FollowedByOr), &["a || true", "a && b || c", "set -e; a || b; c"]),
        (Some(FollowedByAnother), &[
            "a; b", "a\nb", "a && b; c", "set -e; a && b; c", "set -e; set +e; a; b",
            "b && set -e; a; c", "(set -e); a; b", "set -e; (a; b) && c", "(a || exit 1); b",
        ]),
        (Some(InBackground), &["a &", "a & wait"]),
        (Some(NotNeeded), &[
            "! a", "b || a", "a || exit 0", "if a; then b; fi", "if b; then a; fi", "echo $(a)", "export v=$(a)",
            "f() { a; }", "b && exit 0; a", "xargs a", "find . -exec a \\;", "docker run -d i a",
            "while b; do a; done", "exec b; a", "trap 'exit 0' EXIT; a",
        ]),
        (Some(Unparsed), &["a 'b"]),
    ];
    let mut wrong = Vec::new();
    for (expected, line) in cases.iter().flat_map(|(it, lines)| lines.iter().map(move |l| (it, l)))
    {
        let effects = effects(line);
        let found = indices(&effects, "a").last().map(|&a| effects.doubt_about(a));
        wrong.extend((found != Some(*expected)).then_some((line, found)));
    }
    assert_eq!(wrong, []);
}

#[test]
fn a_command_knows_what_must_have_succeeded_before_it() {
    #[rustfmt::skip]
    let cases: &[(bool, &[&str])] = &[
        (true, &[
            "a && b", "a && c && b", "set -e; a; b", "if a; then b; fi", "a || exit 1; b",
            "a && (c; b)", "sudo a && sh -c 'c; b'", "cd nowhere; a && b", "! a || b",
            "set -o pipefail; a | tail && b", "a && b; c", "a && echo $(b)",
        ]),
        (false, &[
            "a; b", "a || b", "b && a", "a | b", "set -o pipefail; a | b", "a | tail && b", "a & b",
            "c || a && b", "a && c || b", "if a; then c; else b; fi", "! a && b", "b $(a)",
        ]),
    ];
    for (expected, line) in cases.iter().flat_map(|(it, lines)| lines.iter().map(move |l| (it, l)))
    {
        let effects = effects(line);
        for (a, b) in indices(&effects, "a").into_iter().zip(indices(&effects, "b")) {
            assert_eq!(effects.has_succeeded_before(a, b), *expected, "{line}");
        }
    }
}

#[test]
fn there_is_no_doubt_about_a_file_tool() {
    let mut analysis = Analysis::new(&NoSystem);
    analysis.file("/p", "a", &[Access::Write], Extent::Itself);
    assert_eq!(analysis.finish().doubt_about(0), None);
}
