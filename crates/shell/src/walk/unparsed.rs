//! Judging a line that does not parse by its words, toward a stop. Quotes and comments count for
//! nothing, any word may be a program, and any may be a file that is read and written.

use std::sync::Arc;

use super::state::{Walk, Walked};
use crate::effects::{Access, Extent};
use crate::place::{Outcome, Place, distinct};
use crate::programs::{self, Role};
use crate::recorder::Mention;
use crate::success::Doubt;
use crate::system::UNKNOWN_HOME;

/// Beside those in the table of programs, these are PowerShell's and `cmd`'s.
const REMOVERS: &[&str] =
    &["remove-item", "ri", "del", "erase", "rd", "move-item", "mi", "move", "rename-item", "ren"];
const FOLDER_CHANGERS: &[&str] = &["cd", "pushd", "chdir", "set-location", "push-location", "sl"];

impl Walk<'_, '_> {
    pub(super) fn by_words(&mut self, text: &str, places: &[Place]) -> Walked {
        self.budget.spend_on_text(text.len())?;
        self.may_exit();
        let mut places = places.to_vec();
        for piece in text.replace("\\\n", "").split([';', '|', '&', '\n', '(', ')', '`']) {
            let words = piece.split(|c: char| c.is_whitespace() || "<>".contains(c));
            let words = words.map(|word| self.without_quotes(word)).filter(|word| !word.is_empty());
            let words: Vec<String> = words.collect();
            if words.is_empty() {
                continue;
            }
            let source = Arc::from(piece.trim());
            let mentions = mentions(&words, &source);
            for place in &places {
                self.budget.spend(words.len())?;
                let index = self.record(words.clone(), &source, place, mentions.clone())?;
                let command = &mut self.recorder.commands[index];
                (command.is_parsed, command.standing.doubt) = (false, Some(Doubt::Unparsed));
            }
            if let Some([_, folder]) = words
                .windows(2)
                .find(|pair| FOLDER_CHANGERS.contains(&&*programs::name_of(&pair[0])))
            {
                places = distinct(
                    places.iter().map(|place| place.moved_to(folder)).chain(places.clone()),
                );
            }
        }
        Ok(Outcome::either_way(&places))
    }

    fn without_quotes(&self, word: &str) -> String {
        let word = word.replace(['"', '\''], "");
        let home = self.recorder.system.home().unwrap_or(UNKNOWN_HOME);
        let starts =
            [("~", home), ("$HOME", home), ("${HOME}", home), ("$PWD", "."), ("${PWD}", ".")];
        let expanded = starts.iter().find_map(|(start, folder)| {
            let rest = word
                .strip_prefix(start)
                .filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))?;
            Some(format!("{folder}{rest}"))
        });
        expanded.unwrap_or(word)
    }
}

/// Files are deleted only where some word is a program that can delete them.
fn mentions(words: &[String], source: &Arc<str>) -> Vec<Mention> {
    let removes = words.iter().map(|word| programs::name_of(word)).any(|name| {
        let removing = |row: &_| {
            [Role::Delete, Role::DeleteAll, Role::Move]
                .iter()
                .any(|role| <[Role]>::contains(row, role))
        };
        REMOVERS.contains(&&*name)
            || name == "-delete"
            || programs::row_of(&name).is_some_and(|row| removing(row.operands))
    });
    let (change, extent) =
        if removes { (Access::Delete, Extent::Whole) } else { (Access::Write, Extent::Itself) };
    // Only a short piece counts as an added line of each of its words, or the work would be quadratic.
    let added = if words.len() <= 64 { Arc::clone(source) } else { Arc::from("") };
    let paths = words.iter().flat_map(|word| programs::paths_in_word(word));
    let both = |path| {
        [
            Mention::new(path, Access::Read).reaching(Extent::Part),
            Mention::new(path, change).reaching(extent).adding(Arc::clone(&added)),
        ]
    };
    paths.flat_map(both).collect()
}
