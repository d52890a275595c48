//! The way in: the caller says what a call is made of, and takes its `Effects`.

use std::borrow::Cow;
use std::sync::Arc;

use crate::effects::{Access, Command, Effects, Extent, UNKNOWN};
use crate::limits::{Budget, LONGEST_LINE, Limit};
use crate::recorder::{Mention, Recorder};
use crate::success::Standing;
use crate::system::System;
use crate::walk::Walk;
use crate::{patch, path, programs};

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
    pub fn file(&mut self, folder: &str, written: &str, accesses: &[Access], extent: Extent) {
        let mention = |&access| Mention::new(written, access).reaching(extent);
        self.record(folder, written, accesses.iter().map(mention).collect());
    }

    /// The files that a search is narrowed to by a glob such as `.env*`.
    pub fn files_matching(&mut self, folder: &str, glob: &str) {
        let (system, budget) = (self.recorder.system, &self.budget);
        // Past the limit nothing is found, and recording the call then reports that.
        let mentions = programs::filtered_to(glob, folder, system, budget);
        self.record(folder, glob, mentions);
    }

    /// A tool's write, which puts `new` in the place of `old`, or else of the whole file. Lines that
    /// both have are not added.
    pub fn edit(
        &mut self,
        folder: &str,
        written: &str,
        accesses: &[Access],
        (old, new): (Option<&str>, &str),
    ) {
        self.budget.allow(new.len());
        let whole = || self.recorder.system.text(&path::join(folder, written)).map(Cow::Owned);
        let old = old.map(Cow::Borrowed).or_else(whole).unwrap_or_default();
        let added = Arc::<str>::from(patch::added_lines(&old, new));
        let mention = |&access| match access {
            Access::Write => Mention::new(written, access).adding(Arc::clone(&added)),
            _ => Mention::new(written, access),
        };
        self.record(folder, written, accesses.iter().map(mention).collect());
    }

    /// A unified diff, or a patch in the form that starts with `*** Begin Patch`.
    pub fn patch(&mut self, folder: &str, text: &str) {
        self.budget.allow(text.len());
        for mention in patch::mentions(text) {
            self.record(folder, &mention.written.clone(), vec![mention]);
        }
    }

    /// A tool that is given no path. It still runs in a folder, and on a branch.
    pub fn no_file(&mut self, folder: &str) {
        self.record(folder, "", Vec::new());
    }

    /// How many commands there are so far, by which a caller can tell where each one came from.
    pub fn command_count(&self) -> usize {
        self.recorder.commands.len()
    }

    pub fn finish(self) -> Effects {
        let Recorder { commands, proofs, .. } = self.recorder;
        Effects { commands, passed_limit: self.passed_limit, proofs }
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

    /// A tool's command stands in its file's folder, which may be in another working tree.
    fn record(&mut self, folder: &str, source: &str, mentions: Vec<Mention>) {
        self.unless_past_limit(|recorder, budget| {
            budget.allow(source.len() + mentions.len());
            let folder = path::join("/", folder);
            let files = recorder.locate(&folder, mentions, budget)?;
            let folder = match files.first() {
                Some(file) if file.extent == Extent::Itself => path::join(&file.path, ".."),
                Some(file) => file.path.clone(),
                None => folder,
            };
            let (words, source, folder, branch) = (Vec::new(), source.into(), folder.into(), None);
            recorder.commands.push(Command {
                words,
                source,
                folder,
                branch,
                files,
                is_parsed: true,
                standing: Standing::default(),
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
