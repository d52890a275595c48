//! The variables that a line has set. One that was set under a condition has several values.

use std::rc::Rc;

use foldhash::HashMap;

/// Beyond this many possible values, the oldest is forgotten.
const MOST_VALUES: usize = 8;

/// A variable's elements. Only an array, or the list of arguments, has other than one.
pub(crate) type Value = Rc<[String]>;

/// Each value comes with the number of the branch that set it, oldest first.
type Values = Vec<(usize, Value)>;

#[derive(Default)]
pub(crate) struct Variables {
    values: HashMap<String, Values>,
    /// What each assignment replaced, so that a subshell's can be undone without copying the map.
    replaced: Vec<(String, Values)>,
    /// The branches (stretches of the line that may not run) that we are in, outermost first. They
    /// are numbered from 1 as they begin, and 0 is the part that always runs.
    open_branches: Vec<usize>,
    branches_begun: usize,
}

impl Variables {
    /// The values that a variable may have here, newest first. None if the line has not set it.
    pub(crate) fn possible(&self, name: &str) -> Vec<Value> {
        let mut possible = Vec::new();
        for (branch, value) in self.values.get(name).into_iter().flatten().rev() {
            if !possible.contains(value) {
                possible.push(Rc::clone(value));
            }
            let has_surely_run = self.open_branches.contains(branch);
            if has_surely_run {
                break;
            }
        }
        possible
    }

    pub(crate) fn set(&mut self, name: &str, value: Value) {
        let branch = self.open_branches.last().copied().unwrap_or(0);
        let values = self.values.entry(name.to_owned()).or_default();
        self.replaced.push((name.to_owned(), values.clone()));
        values.retain(|(earlier, _)| *earlier < branch);
        if values.len() == MOST_VALUES {
            values.remove(0);
        }
        values.push((branch, value));
    }

    pub(crate) fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, Rc::new([text.to_owned()]));
    }

    pub(crate) fn begin_branch(&mut self) {
        self.branches_begun += 1;
        self.open_branches.push(self.branches_begun);
    }

    pub(crate) fn end_branch(&mut self) {
        self.open_branches.pop();
    }

    /// A point to which `undo` can go back.
    pub(crate) fn mark(&self) -> usize {
        self.replaced.len()
    }

    pub(crate) fn undo(&mut self, mark: usize) {
        self.values.extend(self.replaced.drain(mark..).rev());
    }
}

pub(crate) fn unknown_value() -> Value {
    Rc::new([crate::effects::UNKNOWN.to_owned()])
}

/// The name and the value in `name=value`. The name may have a subscript.
pub(crate) fn as_assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.split('[').next()?.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, value))
}
