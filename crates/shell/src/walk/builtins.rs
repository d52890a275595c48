//! The commands that change the shell itself: its folder, its variables, and whether it goes on.

use std::rc::Rc;

use super::state::Walk;
use crate::effects::UNKNOWN;
use crate::limits::Limit;
use crate::place::{Outcome, Place};
use crate::programs::{Arguments, TEMPORARY_PATH};
use crate::system::Entry;
use crate::variables::{as_assignment, unknown_value};

impl Walk<'_, '_> {
    /// Gives `None` for any other command. `output` is what the command would print.
    pub(super) fn builtin(
        &mut self,
        arguments: &Arguments<'_>,
        output: &str,
        place: &Place,
    ) -> Result<Option<Outcome>, Limit> {
        let mut operands = arguments.operands().map(|operand| operand.text);
        match arguments.words[0].as_str() {
            "cd" => return Ok(Some(self.change_folder(operands.next(), place, place))),
            "pushd" => {
                return Ok(Some(self.change_folder(
                    operands.next().or(Some("-")),
                    &place.with_folder_pushed(),
                    place,
                )));
            }
            "popd" => {
                let Some((folder, others)) = place.pushed_folders.split_last() else {
                    return Ok(None);
                };
                return Ok(Some(Outcome::at(&Place {
                    pushed_folders: others.into(),
                    ..place.moved_to(folder)
                })));
            }
            "exit" => return Ok(Some(Outcome::default())),
            "unset" => operands.for_each(|name| self.variables.set_text(name, "")),
            "read" => self.read(operands.collect())?,
            "set" if arguments.flag("--").is_some() || arguments.flags.is_empty() => {
                let dashes = arguments.flag("--").map_or(0, |flag| flag.word);
                self.variables.set("@", arguments.words[dashes + 1..].into());
            }
            "shift" => {
                let count = operands.next().map_or(Some(1), |count| count.parse().ok());
                let left = self
                    .value_of("@", place)
                    .zip(count)
                    .and_then(|(all, count)| all.get(count..).map(Rc::from));
                self.budget.spend(left.as_deref().map_or(0, <[String]>::len))?;
                self.variables.set("@", left.unwrap_or_else(unknown_value));
            }
            "printf" => {
                match arguments.flag("-v").filter(|flag| flag.word == 1).and_then(|flag| flag.value)
                {
                    Some(name) => self.variables.set_text(name, output),
                    None => return Ok(None),
                }
            }
            // An alias is as good as a function that passes its arguments on.
            "alias" => {
                for (name, value) in operands.filter_map(as_assignment) {
                    self.script(
                        &format!("{name}() {{ {value} \"$@\"\n}}"),
                        std::slice::from_ref(place),
                    )?;
                }
            }
            _ => return Ok(None),
        }
        Ok(Some(Outcome::at(place)))
    }

    /// Entering a folder that is there succeeds. Any other may be made before then, or may not.
    fn change_folder(
        &mut self,
        written: Option<&str>,
        from: &Place,
        on_failure: &Place,
    ) -> Outcome {
        let mut variable = |name| {
            self.value_of(name, from).map_or_else(|| UNKNOWN.to_owned(), |value| value.concat())
        };
        let written = match written {
            None => variable("HOME"),
            Some("-") => variable("OLDPWD"),
            Some(written) => written.to_owned(),
        };
        let moved = from.moved_to(&written);
        let is_there = *moved.folder == *TEMPORARY_PATH
            || !moved.folder.contains(UNKNOWN)
                && self.recorder.system.entry(&moved.folder) == Some(Entry::Folder);
        // A folder of which nothing is known may well be the one that we are in.
        let stayed = (written == UNKNOWN).then(|| from.clone());
        let failed = Vec::from_iter((!is_there).then(|| on_failure.clone()));
        Outcome { succeeded: [moved].into_iter().chain(stayed).collect(), failed }
    }

    /// In a loop, a name may get any line of the input.
    fn read(&mut self, names: Vec<&str>) -> Result<(), Limit> {
        let input = Rc::clone(&self.input);
        names.iter().for_each(|name| self.variables.set(name, unknown_value()));
        let [name] = names[..] else { return Ok(()) };
        for (index, line) in input.lines().enumerate() {
            self.budget.spend_on_text(line.len())?;
            if index == 0 {
                self.variables.set_text(name, line.trim());
            } else {
                self.variables.begin_branch();
                self.variables.set_text(name, line.trim());
                self.variables.end_branch();
            }
        }
        Ok(())
    }
}
