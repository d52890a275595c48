//! Redirections: the files that they open, what they feed to a command, and what they catch of it.

use std::rc::Rc;
use std::sync::Arc;

use brush_parser::ast::{
    self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
};

use super::known::Status;
use super::state::{Walk, Walked};
use crate::effects::{Access, UNKNOWN};
use crate::limits::Limit;
use crate::place::Place;
use crate::recorder::Mention;
use crate::{patch, path};

/// The path that bash gives a command for a `<(…)`.
const SUBSTITUTED_PATH: &str = "/dev/fd/63";

/// Of the files that a line replaces, this many are read to see which lines they had already.
const MOST_FILES_COMPARED: usize = 16;

/// What a command's redirections come to.
#[derive(Default)]
pub(super) struct Streams<'c> {
    input: Option<String>,
    /// The files that its output goes to, each with whether it is appended.
    output_files: Vec<(String, bool)>,
    /// The `>(…)` that read its output.
    output_readers: Vec<&'c ast::SubshellCommand>,
    /// Whether its output no longer goes where it would have.
    is_diverted: bool,
    /// The other paths.
    pub(super) mentions: Vec<Mention>,
}

impl Walk<'_, '_> {
    pub(super) fn redirected(
        &mut self,
        command: &ast::CompoundCommand,
        redirects: Option<&ast::RedirectList>,
        places: &[Place],
    ) -> Walked {
        let Some(redirects) = redirects else { return self.compound(command, places) };
        let (place, mut streams) = (self.likeliest(places), Streams::default());
        for redirect in &redirects.0 {
            self.redirect(redirect, &place, &mut streams)?;
        }
        let source = redirects.0.iter().filter_map(word_of).map(|word| word.value.as_str());
        let source = source.collect::<Vec<_>>().join(" ").into();
        let unopened = Status::failure(self.begin());
        let outcome =
            self.with_redirections(streams, &source, &place, |walk| walk.compound(command, places));
        self.status = self.either(self.status, unopened);
        outcome
    }

    pub(super) fn redirect<'c>(
        &mut self,
        redirect: &'c IoRedirect,
        place: &Place,
        streams: &mut Streams<'c>,
    ) -> Result<(), Limit> {
        let (descriptor, kind, word) = match redirect {
            IoRedirect::HereDocument(_, here) => {
                streams.input = Some(match here.requires_expansion {
                    true => self.expanding(place.clone(), |expander| {
                        expander.here_document(&here.doc.value)
                    })?,
                    false => here.doc.value.clone(),
                });
                return Ok(());
            }
            IoRedirect::HereString(_, word) => {
                streams.input = Some(
                    self.expanding(place.clone(), |expander| expander.text(&word.value))? + "\n",
                );
                return Ok(());
            }
            IoRedirect::File(_, _, Target::ProcessSubstitution(kind, subshell)) => {
                return self.process_substitution(kind, subshell, place, streams).map(drop);
            }
            IoRedirect::File(_, _, Target::Fd(_)) => return Ok(()),
            IoRedirect::File(
                descriptor,
                kind,
                Target::Filename(word) | Target::Duplicate(word),
            ) => (*descriptor, kind, word),
            IoRedirect::OutputAndError(word, true) => (None, &Kind::Append, word),
            IoRedirect::OutputAndError(word, false) => (None, &Kind::Write, word),
        };
        let is_output = descriptor.is_none_or(|descriptor| descriptor == 1);
        for path in self.expanding(place.clone(), |expander| expander.words(&word.value))? {
            let is_descriptor =
                path.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
            match kind {
                Kind::DuplicateInput => {}
                Kind::DuplicateOutput if is_descriptor => {
                    streams.is_diverted |= is_output && path != "1"
                }
                Kind::Read => {
                    streams.input = Some(UNKNOWN.to_owned());
                    streams.mentions.push(Mention::new(&path, Access::Read));
                }
                Kind::ReadAndWrite => {
                    streams.mentions.extend(
                        [Access::Read, Access::Write].map(|access| Mention::new(&path, access)),
                    );
                }
                _ if !is_output => streams.mentions.push(Mention::new(&path, Access::Write)),
                _ => {
                    streams.is_diverted |= path != "/dev/stdout";
                    streams.output_files.push((path, matches!(kind, Kind::Append)));
                }
            }
        }
        Ok(())
    }

    /// What a `<(…)` prints is taken for more of the command's input. Gives the word in its place.
    pub(super) fn process_substitution<'c>(
        &mut self,
        kind: &ast::ProcessSubstitutionKind,
        subshell: &'c ast::SubshellCommand,
        place: &Place,
        streams: &mut Streams<'c>,
    ) -> Result<String, Limit> {
        match kind {
            ast::ProcessSubstitutionKind::Write => streams.output_readers.push(subshell),
            ast::ProcessSubstitutionKind::Read => {
                let output = self.output_of_subshell(subshell, Rc::clone(&self.input), place)?;
                streams.input.get_or_insert_default().push_str(&output);
            }
        }
        Ok(SUBSTITUTED_PATH.to_owned())
    }

    /// Follows a command with its redirections in force. Their files go to the first and the last
    /// command that it records: to `sudo` and to the program behind it, say.
    pub(super) fn with_redirections(
        &mut self,
        streams: Streams<'_>,
        source: &Arc<str>,
        place: &Place,
        follow: impl FnOnce(&mut Self) -> Walked,
    ) -> Walked {
        let first = self.recorder.commands.len();
        let input = streams.input.map_or_else(|| Rc::clone(&self.input), Rc::from);
        let (outcome, output) = self.with_streams(input, follow)?;
        if !streams.is_diverted {
            self.print(&output)?;
        }
        if !streams.output_files.is_empty() || !streams.mentions.is_empty() {
            let mut written = Vec::new();
            for (file, is_appended) in &streams.output_files {
                let added = self.write(path::join(&place.folder, file), &output, *is_appended)?;
                written.push(Mention::new(file, Access::Write).adding(added));
            }
            let files = self.recorder.locate(
                &place.folder,
                streams.mentions.into_iter().chain(written),
                self.budget,
            )?;
            if self.recorder.commands.len() == first {
                self.record(Vec::new(), source, place, Vec::new())?;
            }
            match &mut self.recorder.commands[first..] {
                [first, .., last] => [first, last]
                    .into_iter()
                    .for_each(|command| command.files.extend_from_slice(&files)),
                only => only.iter_mut().for_each(|command| command.files.extend_from_slice(&files)),
            }
        }
        for reader in streams.output_readers {
            self.budget.spend_on_text(output.len())?;
            self.output_of_subshell(reader, output.as_str().into(), place)?;
        }
        Ok(outcome)
    }

    /// Notes what a file now holds. Gives the lines that it gains.
    fn write(&mut self, path: String, text: &str, is_appended: bool) -> Result<String, Limit> {
        self.budget.spend_on_text(path.len() / 4 + text.len())?;
        if path.starts_with("/dev/") {
            return Ok(text.to_owned());
        }
        let is_compared = !is_appended
            && text.contains(char::is_alphanumeric)
            && self.written.len() < MOST_FILES_COMPARED
            && !self.written.contains_key(&path);
        let old = is_compared.then(|| self.recorder.system.text(&path)).flatten();
        let held = self.written.entry(path).or_default();
        held.truncate(if is_appended { held.len() } else { 0 });
        held.push_str(text);
        Ok(old.map_or_else(|| text.to_owned(), |old| patch::added_lines(&old, text)))
    }

    fn output_of_subshell(
        &mut self,
        subshell: &ast::SubshellCommand,
        input: Rc<str>,
        place: &Place,
    ) -> Result<String, Limit> {
        let places = std::slice::from_ref(place);
        let follow =
            |walk: &mut Self| walk.subshell(places, |walk| walk.list(&subshell.list, places));
        Ok(self.with_streams(input, |walk| walk.aside(follow))?.1)
    }
}

/// The word after a redirection's operator.
pub(super) fn word_of(redirect: &IoRedirect) -> Option<&ast::Word> {
    match redirect {
        IoRedirect::File(_, _, Target::Filename(word) | Target::Duplicate(word))
        | IoRedirect::HereString(_, word)
        | IoRedirect::OutputAndError(word, _) => Some(word),
        IoRedirect::HereDocument(_, here) => Some(&here.here_end),
        IoRedirect::File(..) => None,
    }
}
