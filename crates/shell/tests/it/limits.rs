//! Lines that are large, deep or built to explode. These run on a test thread's small stack.

use briefgate_shell::Limit;

use crate::effects;

/// Each is what comes before and after the inner text, for one level.
const NESTINGS: &[(&str, &str)] = &[
    ("( x; ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"a $(", ")\""),
    ("cat <(", ")"),
    ("if x; then ", "; fi"),
    ("if cat <(x) fi; then ", "; fi"),
    ("for done in a; do ", "; done"),
    ("f() { ", "; }"),
    ("function for { ", "; }"),
    ("sudo ", ""),
    ("eval ", ""),
];

fn nested((before, after): (&str, &str), levels: usize) -> String {
    format!("{}inner{}", before.repeat(levels), after.repeat(levels))
}

#[test]
fn nesting_within_the_limit_is_followed() {
    for &nesting in NESTINGS {
        let effects = effects(&nested(nesting, 60));
        assert_eq!(effects.passed_limit, None, "{nesting:?}");
        assert!(effects.commands.iter().any(|command| command.words == ["inner"]), "{nesting:?}");
    }
}

#[test]
fn nesting_past_the_limit_is_reported() {
    for &nesting in NESTINGS.iter().chain(&[("x ${a:-", "}"), ("x $((", "))")]) {
        assert_eq!(effects(&nested(nesting, 70)).passed_limit, Some(Limit::Nesting), "{nesting:?}");
        assert!(effects(&nested(nesting, 20_000)).passed_limit.is_some(), "{nesting:?}");
    }
}

#[test]
fn what_the_parser_would_recurse_or_backtrack_on_is_kept_from_it() {
    let units = [
        "(",
        "$(",
        "${",
        "$[",
        "a[",
        "! ",
        "[[ ! ",
        "[[ a && ",
        "coproc ",
        "a=(",
        "{a,",
        "case a in a) ",
        "case a in\nesac) ",
        "<<E ",
        "time ",
    ];
    for unit in units {
        let effects = effects(&format!("git push; {}", unit.repeat(20_000)));
        let is_judged =
            effects.commands.first().is_some_and(|first| first.words == ["git", "push"]);
        assert!(is_judged || effects.passed_limit.is_some(), "{unit}");
    }
}

#[test]
fn a_short_line_that_expands_without_end_is_reported() {
    let doubling_calls: String =
        (0..40).map(|n| format!("f{}() {{ f{n}; f{n}; }}; ", n + 1)).collect();
    let lines = [
        format!("echo {}", "{a,b}".repeat(40)),
        format!("v=ab; {}", "v=$v$v; ".repeat(60)),
        nested(("for v in {1..99}; do ", "; done"), 6),
        nested(("case a in a) ", "\nesac"), 40),
        doubling_calls,
    ];
    for line in lines {
        assert_eq!(effects(&line).passed_limit, Some(Limit::Expansion), "{line}");
    }
}

#[test]
fn a_line_past_the_length_limit_is_reported() {
    assert_eq!(effects(&"a".repeat((2 << 20) + 1)).passed_limit, Some(Limit::Length));
}

#[test]
fn long_ordinary_lines_are_within_the_limits() {
    let lines = [
        (0..600).map(|n| format!("(cd packages/p{n} && npm install)\n")).collect(),
        (0..600).map(|n| format!("cd packages/p{n}; npm install; cd ../..\n")).collect(),
        "echo waiting for \"$(date)\" if ${A} && ".repeat(600) + "true",
        format!("cat > a.js <<'E'\n{}\nE", "a<<1;if(b){`${c}`}".repeat(50_000)),
        "for i in {1..100000}; do echo $i; done".to_owned(),
    ];
    for line in lines {
        let effects = effects(&line);
        assert_eq!(effects.passed_limit, None, "{}", &line[..30]);
        assert!(effects.commands.iter().all(|command| command.is_parsed), "{}", &line[..30]);
    }
}
