//! What `check` says about rules that load, but not as their author meant.

use crate::support::Project;

const SERVERS: &str = "[servers.postgres]\ncommand = 'cat'\n[gate]\nbudget = 1000";

/// Each problem as `file:line: message`. None of them may fail the check.
fn problems(project: &Project) -> Vec<String> {
    let output = project.run(&["check", "--json"]);
    output.expect(0, &[]);
    let line = |problem: &serde_json::Value| {
        let file = problem["source"].as_str().unwrap().trim_start_matches(".briefgate/rules/");
        format!("{file}:{}: {}", problem["line"], problem["message"].as_str().unwrap())
    };
    output.json()["problems"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn expect_one(project: &Project, place: &str, phrase: &str) {
    let found = problems(project);
    assert!(
        matches!(&found[..], [one] if one.starts_with(place) && one.contains(phrase)),
        "{found:?}"
    );
}

fn with_front_matter(front_matter: &str) -> Project {
    Project::new().config(SERVERS).rule("a", &format!("---\n{front_matter}\n---\nText"))
}

#[test]
fn a_scope_that_cannot_match_is_shown_at_its_line() {
    for (front_matter, line, phrase) in [
        ("tools:\n  - postgres/query\n  - postgers/query", 4, "the server `postgres`?"),
        ("tools: [mysql/*]", 2, "servers are postgres"),
        ("tools: [postgres__query]", 2, "write `postgres/query`"),
        ("tools: [mcp__github__search]", 2, "write `github/search`"),
        ("tools: read write", 2, "commas"),
        ("description: D\npaths: ['^src/.*']", 3, "not a regex"),
        ("paths: [../lib/**]", 2, "can match no path"),
        ("paths: ['$HOME/notes/**']", 2, "can match no path"),
        ("when:\n  a: b\n  command: 'rm $HOME'", 4, "can match nothing"),
        ("when: { sql: drop }\nunless: { sql: drop }", 3, "never applies"),
        ("commands: ['git\\s+push']", 2, "not a regex"),
        ("commands: ['git push.*--force']", 2, "not a regex"),
        ("commands: ['git (push|pull)']", 2, "`a|b`"),
        ("commands: ['git push:*']", 2, "leave out the `:*`"),
        ("commands: ['git push|git pull']", 2, "each command"),
        ("commands: [FOO=1 make]", 2, "begin with the program"),
        ("commands: [git push —force]", 2, "hyphens"),
        ("commands: [git commit -m \"wip\"]", 2, "quotes"),
        ("commands: [git psuh]", 2, "`push`?"),
        ("commands: ['git push -f !-f']", 2, "rules out"),
        ("writes: ['src/(a|b).py']", 2, "`{a,b}`"),
        ("writes: ['src/!(a).py']", 2, "starts with `!`"),
        ("writes: ['src/.*']", 2, "`**`"),
        ("writes: 'src/** docs/**'", 2, "commas"),
        ("writes: ['src/**', '!src/**']", 2, "takes away all"),
        ("writes: true", 2, "takes globs"),
        ("adds: 'a\\nb'", 2, "one line at a time"),
        ("adds: /console/i", 2, "without slashes"),
        ("tools: [native.shell]", 2, "with a slash"),
        ("tools: [native]", 2, "`native/*`"),
        ("tools: ['Bash|Write']", 2, "commas"),
        ("tools: [native/terminal]", 2, "`native/shell`"),
        ("branch: origin/main", 2, "local branch"),
        ("when: {branch: main}\ncommands: [rm]", 2, "key of its own"),
        ("when: {cmd: rm}", 2, "`command`?"),
    ] {
        expect_one(&with_front_matter(front_matter), &format!("a.md:{line}:"), phrase);
    }
    with_front_matter("tools: [mysql/*]").run(&["check"]).expect(0, &["2 | tools: [mysql/*]"]);
}

#[test]
fn a_scope_that_can_match_is_left_alone() {
    for front_matter in [
        "tools: ['post*/query', '*/read', other__tool]",
        "commands: ['git init', 'git rerere', 'rake db:*', 'yarn test:*', 'rm .env.*', 'git push :*']",
        "writes: ['**/.*', 'app/(shop)/**', 'my notes/*', '!app/(shop)/a']",
        "paths: [./src/**, .github/**, /etc/**, ~/notes/**]",
        "when: { a: '(^|/)x$', b: '(?m)x$\\s^y', c: '$a|b', d: '\\s*^a' }",
        "when: { sql: [drop, alter] }\nunless: { sql: drop }",
        "when: { sql: drop }\nunless: { sql: drop, database: dev }",
    ] {
        assert_eq!(problems(&with_front_matter(front_matter)), [""; 0], "{front_matter}");
    }
}

#[test]
fn a_duplicate_text_or_name_is_shown_with_the_other_rule() {
    let same_text = Project::new().rule("a", "Same.").rule("b", "---\npriority: 6\n---\n\nSame.\n");
    expect_one(&same_text, "b.md:5:", "same text as .briefgate/rules/a.md");
    let same_name = Project::new().rule("a", "One.").file(".briefgate/rules/a.mdc", "Two.");
    expect_one(&same_name, "a.mdc:1:", "another rule is named `a`");
}

#[test]
fn always_rules_that_eat_the_budget_are_shown_at_the_largest() {
    let always = |bytes| format!("---\npriority: 6\nalways: true\n---\n{}", "x".repeat(bytes));
    let project = Project::new().config(SERVERS).rule("a", &always(300));
    assert_eq!(problems(&project), [""; 0]);
    expect_one(&project.rule("b", &always(200)), "a.md:3:", "of a budget of 1000");
}

#[test]
fn a_preamble_too_large_to_be_used_is_shown() {
    let project = with_front_matter("").rule("gate-intercept-preamble", &"x".repeat(900));
    expect_one(&project, "gate-intercept-preamble.md:1:", "never used");
}

#[test]
fn what_would_keep_a_teams_gateway_from_starting_is_reported() {
    for config in ["[state]\nurl = 'redis://${NOT_SET}'", "[telemetry]\ntraces_url = '${NOT_SET}'"]
    {
        expect_one(&Project::new().config(config), "briefgate.toml:2", "`NOT_SET` is not set");
    }
}
