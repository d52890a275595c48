//! A command without its data: the program and its subcommands, such as `git commit`, and what
//! people call the things that it does.

use crate::effects::Command;
use crate::programs::{Arguments, Kind, Role, name_of, row_of};

/// As in `gh pr create`. Further words are names of things.
const MOST_SUBCOMMANDS: usize = 2;

/// These look at files or at the shell. Their paths say what a call is about, and their names do not.
const VIEWERS: &str = "cat head tail less nl wc ls tree find fd grep egrep rg ag sed awk jq cut sort \
    uniq tr diff stat file du cd pushd popd pwd echo printf true false test [ which sleep date env \
    export set timeout time xargs bash sh zsh";
const VIEWING_GIT: &str = "status diff log show blame grep ls-files rev-parse";
/// These run other programs, and their names say nothing about the work.
const LAUNCHERS: &str = "python python3 node ruby npx bunx uvx pipx uv poetry pipenv bundle npm \
    pnpm yarn";
const INTERPRETERS: &str = "python python3 node ruby";
/// After `run`, these take the name of one of the project's scripts.
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun";

/// Rules speak of "dependencies" where a call says `npm install`. Each row has such a subject, the
/// programs that are about it, and the subcommands that are, unless all of them are.
#[rustfmt::skip]
const SUBJECTS: &[(&str, &str, &str)] = &[
    ("dependency", "npm pnpm yarn bun pip pip3 uv poetry pipenv cargo bundle composer gem",
        "install i add remove uninstall update upgrade lock require"),
    ("dependency", "go", "get mod"),
    ("pull request", "gh", "pr"),
    ("merge request", "glab", "mr"),
    ("test", "pytest tox nox vitest jest mocha rspec phpunit", ""),
    ("lint", "eslint ruff flake8 pylint rubocop golangci-lint shellcheck", ""),
    ("lint", "cargo", "clippy"),
    ("format", "prettier black gofmt rustfmt", ""),
    ("format", "cargo go", "fmt"),
    ("migration", "alembic flyway liquibase goose", ""),
    ("database", "psql pg_dump pg_restore mysql mysqldump sqlite3 mongosh", ""),
    ("container", "docker podman", ""),
    ("kubernetes", "kubectl helm kustomize", ""),
    ("infrastructure", "terraform tofu pulumi", ""),
];

impl Command {
    pub fn is_a_known_program(&self) -> bool {
        self.words.first().is_some_and(|word| row_of(&name_of(word)).is_some())
    }

    /// What the command does, in the words that a rule might use: its outline, and its subject if
    /// it is a well-known one.
    pub fn subjects(&self) -> Vec<String> {
        let outline = self.outline();
        let Some((program, rest)) = outline.split_first() else { return Vec::new() };
        let verb = rest.first().map_or("", String::as_str);
        let named = match program.rsplit_once('.').map_or(&**program, |(stem, _)| stem) {
            name if is_among(INTERPRETERS, name) => return Vec::new(),
            name if is_among(SCRIPT_RUNNERS, name) && verb == "run" => rest[1..].join(" "),
            name => format!("{name} {}", rest.join(" ")),
        };
        let is_about = |(_, programs, verbs): &&(&str, &str, &str)| {
            is_among(programs, program) && (verbs.is_empty() || is_among(verbs, verb))
        };
        let known = SUBJECTS.iter().filter(is_about).map(|&(subject, ..)| subject.to_owned());
        std::iter::once(named).chain(known).collect()
    }

    /// Whether all that it does is to start `next`, as `npx prisma` starts `prisma`.
    pub fn only_launches(&self, next: &Self) -> bool {
        let Some((program, rest)) = self.words.split_first() else { return false };
        is_among(LAUNCHERS, &name_of(program))
            && !next.words.is_empty()
            && rest.ends_with(&next.words)
    }

    /// It is empty for a file tool, and for a command that only looks.
    pub fn outline(&self) -> Vec<String> {
        let Some(program) = self.words.first().map(|word| name_of(word).to_string()) else {
            return Vec::new();
        };
        let arguments = Arguments::new(&self.words);
        let subcommands = (arguments.values.iter())
            .filter(|value| !matches!(value.kind, Kind::OfFlag(_)))
            .filter(|value| {
                value.kind == Kind::Subcommand
                    || matches!(value.role, Role::Guess | Role::Target | Role::Value)
            })
            .map(|value| value.text)
            .filter(|text| is_word(text));
        let mut outline = vec![program];
        outline.extend(subcommands.take(MOST_SUBCOMMANDS).map(str::to_owned));
        match &outline[..] {
            [git, verb, ..] if git == "git" && is_among(VIEWING_GIT, verb) => Vec::new(),
            [program, ..] if is_among(VIEWERS, program) => Vec::new(),
            _ => outline,
        }
    }

    /// The program, and only the words that stand where the table says that a subcommand is due.
    /// An outline may take an operand for a subcommand, so this is the one that may be stored.
    pub fn heading(&self) -> Vec<String> {
        let mut heading = Vec::from_iter(self.words.first().map(|word| name_of(word)));
        let Some(mut row) = heading.first().and_then(|name| row_of(name)) else { return heading };
        let mut may_have_passed_it = false;
        for value in Arguments::new(&self.words).values {
            match value.kind {
                Kind::Subcommand => {
                    (row, may_have_passed_it) = (row.subcommand(value.text).unwrap_or(row), false);
                    heading.push(value.text.to_owned());
                }
                Kind::OperandOrValue => may_have_passed_it = true,
                // A toolchain, as in `cargo +nightly test`, comes before the subcommand.
                Kind::Operand if !value.text.starts_with('+') => {
                    let is_due = row.subcommands.is_some() && !value.role.takes_the_rest();
                    if is_due && !may_have_passed_it && is_word(value.text) {
                        heading.push(value.text.to_owned());
                    }
                    break;
                }
                Kind::Operand | Kind::OfFlag(_) => {}
            }
        }
        heading
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
}

fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}
