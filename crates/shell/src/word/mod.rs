//! Expanding one word as the shell would, without running anything: quotes, variables,
//! substitutions, braces, the tilde, splitting and wildcards.

mod braces;
mod globs;
mod letter;
mod parameter;
mod quoting;

use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};
use crate::system::System;
use letter::{Letter, text_of};
pub(crate) use quoting::Shell;
use quoting::{Quoting, Reader};

pub(crate) struct Expander<'a> {
    pub(crate) shell: &'a mut dyn Shell,
    pub(crate) system: &'a dyn System,
    pub(crate) budget: &'a Budget,
    pub(crate) folder: &'a str,
}

/// The paths that a glob with braces matches, where no shell has read it first.
pub(crate) fn expand_glob(
    glob: &str,
    folder: &str,
    system: &dyn System,
    budget: &Budget,
) -> Result<Vec<String>, Limit> {
    let mut paths = Vec::new();
    for glob in braces::expand(glob.chars().map(Letter::Bare).collect(), budget)? {
        paths.extend(globs::expand(&glob, folder, system, budget)?);
    }
    Ok(paths)
}

impl Expander<'_> {
    /// The arguments that a word becomes.
    pub(crate) fn words(&mut self, written: &str) -> Result<Vec<String>, Limit> {
        if !written.contains(['\'', '"', '\\', '$', '`', '{', '~', '*', '?', '[']) {
            self.budget.spend_on_text(written.len())?;
            return Ok(vec![written.to_owned()]);
        }
        let mut words = Vec::new();
        for word in braces::expand(self.read(written, Quoting::None)?, self.budget)? {
            let word = self.expand_tilde(word)?;
            for field in word.split(|letter| letter.separates_words()).filter(|f| !f.is_empty()) {
                self.budget.spend(1)?;
                words.extend(globs::expand(field, self.folder, self.system, self.budget)?);
            }
        }
        Ok(words)
    }

    /// A word that stays one text, such as the value in an assignment.
    pub(crate) fn text(&mut self, written: &str) -> Result<String, Limit> {
        let word = self.read(written, Quoting::None)?;
        Ok(text_of(&self.expand_tilde(word)?))
    }

    /// The body of a here-document whose tag has no quotes.
    pub(crate) fn here_document(&mut self, body: &str) -> Result<String, Limit> {
        Ok(text_of(&self.read(body, Quoting::HereDocument)?))
    }

    fn read(&mut self, written: &str, quoting: Quoting) -> Result<Vec<Letter>, Limit> {
        self.budget.spend_on_text(written.len())?;
        Reader { rest: written, shell: self.shell, budget: self.budget }.read(quoting, None)
    }

    /// A tilde counts at the start of a word, and after the `=` of one such as `of=~/disk`.
    fn expand_tilde(&mut self, mut word: Vec<Letter>) -> Result<Vec<Letter>, Limit> {
        let is_in_name = |letter: &&Letter| matches!(letter, Letter::Bare(c) if c.is_alphanumeric() || *c == '_');
        let name_length = word.iter().take_while(is_in_name).count();
        let start = match word[name_length..] {
            [Letter::Bare('~'), ..] if name_length == 0 => 0,
            [Letter::Bare('='), Letter::Bare('~'), ..] => name_length + 1,
            _ => return Ok(word),
        };
        let length = word[start..].iter().take_while(|c| c.character() != Some('/')).count();
        let mut variable = |name| self.shell.variable(name).map(|value| value.concat());
        let folder = match &text_of(&word[start..start + length])[1..] {
            "" => variable("HOME"),
            "+" => variable("PWD"),
            "-" => variable("OLDPWD"),
            user => variable("HOME").filter(|home| crate::path::file_name(home) == user),
        };
        let folder = folder.as_deref().unwrap_or(UNKNOWN);
        self.budget.spend_on_text(folder.len())?;
        word.splice(start..start + length, folder.chars().map(Letter::Quoted));
        Ok(word)
    }
}
