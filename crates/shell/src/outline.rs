//! A command without its data: the program and its subcommands, such as `git commit`.

use crate::effects::Command;
use crate::programs::{Arguments, Kind, Role, name_of};

/// As in `gh pr create`. Further words are names of things.
const MOST_SUBCOMMANDS: usize = 2;

/// These look at files or at the shell. Their paths say what a call is about, and their names do not.
const VIEWERS: &str = "cat head tail less nl wc ls tree find fd grep egrep rg ag sed awk jq cut sort \
    uniq tr diff stat file du cd pushd popd pwd echo printf true false test [ which sleep date env \
    export set timeout time xargs bash sh zsh";
const VIEWING_GIT: &str = "status diff log show blame grep ls-files rev-parse";

impl Command {
    /// It is empty for a file tool, and for a command that only looks.
    pub fn outline(&self) -> Vec<String> {
        let Some(program) = self.words.first().map(|word| name_of(word).to_string()) else {
            return Vec::new();
        };
        let arguments = Arguments::new(&self.words);
        let is_word = |text: &str| {
            text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
        };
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
        let is_among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
        match &outline[..] {
            [git, verb, ..] if git == "git" && is_among(VIEWING_GIT, verb) => Vec::new(),
            [program, ..] if is_among(VIEWERS, program) => Vec::new(),
            _ => outline,
        }
    }
}
