//! Finding the few scopes worth trying on a call. Most begin with a plain tool name or folder, so
//! they are looked up by that beginning, at a cost that does not grow with their number.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Scope, ScopeInput};
use crate::call::Call;

/// How much of a beginning counts. It fits an integer, with its length.
const LONGEST_BEGINNING: usize = 15;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sieve {
    by_tool: Beginnings,
    by_path: Beginnings,
    /// Those with neither `tools` nor `paths`.
    others: Vec<usize>,
}

/// Rules, under what a text must begin with for them to have a chance.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Beginnings {
    rules: HashMap<u128, Vec<usize>>,
    /// The distinct lengths among the keys.
    lengths: Vec<usize>,
}

impl Sieve {
    pub(crate) fn add(&mut self, rule: usize, scope: &Scope) {
        if !scope.tools.is_empty() {
            scope.tools.iter().for_each(|own| self.by_tool.add(own.tool.start(), rule));
        } else if scope.has_paths() {
            for glob in scope.paths.iter().filter_map(|own| own.glob.as_ref()) {
                // Such a glob is also held against the whole path.
                let is_absolute = glob.as_str().starts_with('/');
                self.by_path.add(if is_absolute { "" } else { glob.start() }, rule);
            }
        } else {
            self.others.push(rule);
        }
    }

    /// Every rule whose scope matches the call, and some more, in order.
    pub(crate) fn candidates(&self, subject: &ScopeInput<'_>) -> Vec<usize> {
        let mut rules =
            Vec::from_iter(self.others.iter().copied().chain(self.of_tool(subject.call)));
        if !self.by_path.rules.is_empty() {
            match subject.paths() {
                Some(paths) => {
                    // A long command has thousands of paths, and most bring the same rules.
                    let mut keys = Vec::from_iter(
                        paths.iter().flat_map(|own| self.by_path.keys(own.inside())),
                    );
                    keys.sort_unstable();
                    keys.dedup();
                    rules.extend(keys.into_iter().flat_map(|key| self.by_path.get(key)));
                }
                None => rules.extend(self.by_path.all()),
            }
        }
        rules.sort_unstable();
        rules.dedup();
        rules
    }

    /// Every rule whose scope can match some call of this one's tool, and some more.
    pub(crate) fn for_any_arguments(&self, call: &Call<'_>) -> impl Iterator<Item = usize> {
        self.others.iter().copied().chain(self.by_path.all()).chain(self.of_tool(call))
    }

    fn of_tool(&self, call: &Call<'_>) -> impl Iterator<Item = usize> {
        let kind = call.kind.map(|kind| kind.name());
        let keys = [call.tool].into_iter().chain(kind).flat_map(|name| self.by_tool.keys(name));
        keys.flat_map(|key| self.by_tool.get(key))
    }
}

impl Beginnings {
    fn add(&mut self, beginning: &str, rule: usize) {
        let beginning = &beginning.as_bytes()[..beginning.len().min(LONGEST_BEGINNING)];
        self.rules.entry(key(beginning)).or_default().push(rule);
        if !self.lengths.contains(&beginning.len()) {
            self.lengths.push(beginning.len());
        }
    }

    /// Those that it has of this text's beginnings.
    fn keys(&self, text: &str) -> impl Iterator<Item = u128> {
        let beginnings = self.lengths.iter().filter_map(|&length| text.as_bytes().get(..length));
        beginnings.map(key).filter(|key| self.rules.contains_key(key))
    }

    fn get(&self, key: u128) -> impl Iterator<Item = usize> {
        self.rules.get(&key).into_iter().flatten().copied()
    }

    fn all(&self) -> impl Iterator<Item = usize> {
        self.rules.values().flatten().copied()
    }
}

fn key(beginning: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes[..beginning.len()].copy_from_slice(beginning);
    bytes[LONGEST_BEGINNING] = beginning.len() as u8;
    u128::from_le_bytes(bytes)
}
