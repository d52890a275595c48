//! What is known at one point of a line.

use std::rc::Rc;

use brush_parser::ast;
use foldhash::HashMap;

use super::known::{Frame, Known, Status};
use crate::effects::UNKNOWN;
use crate::limits::{Budget, Limit};
use crate::place::{Outcome, Place};
use crate::recorder::Recorder;
use crate::syntax::Source;
use crate::variables::Variables;

pub(super) type Walked = Result<Outcome, Limit>;

pub(crate) struct Walk<'w, 'a> {
    pub(super) recorder: &'w mut Recorder<'a>,
    pub(super) budget: &'w Budget,
    pub(super) start: Place,
    /// The text that the commands at hand were parsed from.
    pub(super) source: Rc<Source>,
    pub(super) variables: Variables,
    /// A function is taken out of here while it is followed, so recursion ends.
    pub(super) functions: HashMap<String, Rc<Function>>,
    /// What the command at hand would read from its input, and what has been printed so far.
    pub(super) input: Rc<str>,
    pub(super) output: String,
    /// What has been redirected into each file, by its absolute path.
    pub(super) written: HashMap<String, String>,
    /// Set while a command is expanded.
    pub(super) choice: Option<Choice>,
    /// How the last command ended, and the last `$(…)` in the command at hand.
    pub(super) status: Status,
    pub(super) substituted: Option<Status>,
    pub(super) frame: Frame,
}

pub(super) struct Function {
    pub(super) body: ast::FunctionBody,
    pub(super) source: Rc<Source>,
}

/// A command is expanded once for each value that its variables may have: first with the newest
/// value of each, then with the one before, and so on.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub(super) round: usize,
    pub(super) rounds_needed: usize,
}

impl<'w, 'a> Walk<'w, 'a> {
    pub(crate) fn new(recorder: &'w mut Recorder<'a>, budget: &'w Budget, folder: &str) -> Self {
        Self {
            recorder,
            budget,
            start: Place::new(folder),
            source: Rc::new(Source::new("")),
            variables: Variables::default(),
            functions: HashMap::default(),
            input: UNKNOWN.into(),
            output: String::new(),
            written: HashMap::default(),
            choice: None,
            status: Status::success(Some(Known::default())),
            substituted: None,
            frame: Frame::default(),
        }
    }
}
