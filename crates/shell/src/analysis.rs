//! The way in: the caller says what a call is made of, and takes its `Effects`.

use std::sync::Arc;

use crate::effects::{Access, Command, Effects, Extent, UNKNOWN};
use crate::limits::{Budget, LONGEST_LINE, Limit};
use crate::recorder::{Mention, Recorder};
use crate::system::System;
use crate::walk::Walk;
use crate::{patch, path};

/// Works out what one call does. Every `folder` is the absolute path of where that part runs.
pub struct Analysis<'a> {
    recorder: Recorder<'a>,
    budget: Budget,
    passed_limit: Option<Limit>,
}

impl<'a> Analysis<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self { recorder: Recorder::new(system), budget: Budget::new(), passed_limit: None }
    }

    /// A line for bash, or a shell like it.
    pub fn shell_line(&mut self, folder: &str, line: &str) {
        self.walk(folder, line, |walk, line| walk.line(line));
    }

    /// A line in a language that is not parsed, such as PowerShell. It is judged by its words.
    pub fn foreign_line(&mut self, folder: &str, line: &str) {
        self.walk(folder, line, |walk, line| walk.unparsed(line));
    }

    /// A path that a tool is given. `extent` counts only if it is a folder.
    pub fn file(&mut self, folder: &str, written: &str, access: Access, extent: Extent) {
        self.record(folder, written, Mention::new(written, access).reaching(extent));
    }

    /// A tool's write, which puts `new` in the place of `old`. Lines that both have are not added.
    pub fn edit(&mut self, folder: &str, written: &str, old: &str, new: &str) {
        self.budget.allow(new.len());
        let added = patch::added_lines(old, new);
        self.record(folder, written, Mention::new(written, Access::Write).adding(added));
    }

    /// A unified diff, or a patch in the form that starts with `*** Begin Patch`.
    pub fn patch(&mut self, folder: &str, text: &str) {
        self.budget.allow(text.len());
        for mention in patch::mentions(text) {
            self.record(folder, &mention.written.clone(), mention);
        }
    }

    pub fn finish(self) -> Effects {
        Effects { commands: self.recorder.commands, passed_limit: self.passed_limit }
    }

    fn walk(
        &mut self,
        folder: &str,
        line: &str,
        start: impl FnOnce(&mut Walk<'_, 'a>, &str) -> Result<(), Limit>,
    ) {
        self.unless_past_limit(|recorder, budget| {
            if line.len() > LONGEST_LINE {
                return Err(Limit::Length);
            }
            budget.allow(line.len());
            // A shell drops zero bytes too.
            let line = line.replace(UNKNOWN, "");
            start(&mut Walk::new(recorder, budget, &path::join("/", folder)), &line)
        });
    }

    /// A tool's file takes its branch from where it lies, which may be another working tree.
    fn record(&mut self, folder: &str, source: &str, mention: Mention) {
        self.unless_past_limit(|recorder, budget| {
            let folder = path::join("/", folder);
            let files = recorder.locate(&folder, [mention], budget)?;
            let Some(file) = files.first() else { return Ok(()) };
            let above =
                path::join(&file.path, if file.extent == Extent::Itself { ".." } else { "" });
            let checkout = recorder.checkout(&above.into());
            let branch = checkout.and_then(|checkout| checkout.branch.as_deref()).map(Arc::from);
            let (words, source, folder) = (Vec::new(), source.into(), folder.into());
            recorder.commands.push(Command {
                words,
                source,
                folder,
                branch,
                files,
                is_parsed: true,
            });
            Ok(())
        });
    }

    fn unless_past_limit(
        &mut self,
        work: impl FnOnce(&mut Recorder<'a>, &Budget) -> Result<(), Limit>,
    ) {
        if self.passed_limit.is_none() {
            self.passed_limit = work(&mut self.recorder, &self.budget).err();
        }
    }
}
