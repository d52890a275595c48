//! A quick test that spares a call the trial of most scopes.
//!
//! A trial follows several pointers into its rule. With 1,000 rules, trying each of 270 scopes took a
//! third of the gate's time for a call, and the gateway more CPU than a proxy with no rules. A sieve
//! is two words, in one list for all the rules.

use briefgate_shell::path::below;
use briefgate_shell::{Extent, File};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::glob::Item;
use super::matching::Scope;
use crate::call::{Call, Root};

/// Each name stands for one bit, by its hash. These are all of them.
const ANY: u64 = u64::MAX;

/// A scope can match only a call that shares a bit with it in each of these.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Sieve {
    /// For the first bytes of a tool's name.
    tools: u64,
    /// For the folders at which globs begin.
    folders: u64,
}

impl Sieve {
    pub(crate) fn of_scope(scope: &Scope) -> Self {
        fn union<T>(items: &[Item<T>], bit_of: impl Fn(&T) -> Option<u64>) -> u64 {
            let bits = items.iter().map(|item| bit_of(&item.pattern).unwrap_or(ANY));
            bits.reduce(|all, bit| all | bit).unwrap_or(ANY)
        }
        let lists = [&scope.paths, &scope.reads, &scope.writes, &scope.deletes];
        let folders = lists.map(|globs| union(globs, |glob| glob.folder_in_project().map(bit)));
        Self {
            tools: union(&scope.tools, |glob| glob.tool.beginning().get(..2).map(bit)),
            folders: folders.into_iter().find(|&bits| bits != ANY).unwrap_or(ANY),
        }
    }

    /// The test for one call. It works out what the call does only if a scope has folders.
    pub(crate) fn test_for(call: &Call<'_>, root: &Root) -> impl FnMut(Self) -> bool {
        let names = [call.tool].into_iter().chain(call.kind.map(|kind| kind.name()));
        let tools = names.map(|name| name.get(..2).map_or(ANY, bit)).fold(0, |all, bit| all | bit);
        let mut folders = None;
        let of_files = move || {
            let actions = call.actions(root);
            let each = |file| bits_above(file, actions.roots(root, call.system));
            actions.effects.files().map(each).fold(0, |all, bits| all | bits)
        };
        move |scope| {
            scope.tools & tools != 0
                && (scope.folders == ANY
                    || scope.folders & *folders.get_or_insert_with(of_files) != 0)
        }
    }
}

/// Those of a file's own path in the project, and of each folder above it.
fn bits_above(file: &File, roots: &[String]) -> u64 {
    if file.extent == Extent::Whole || file.is_at_any_depth {
        return ANY;
    }
    let inside =
        file.spellings().filter_map(|path| roots.iter().find_map(|root| below(path, root)));
    let above = inside
        .flat_map(|path| std::iter::successors(Some(path), |it| Some(it.rsplit_once('/')?.0)));
    above.map(bit).fold(0, |all, bit| all | bit)
}

fn bit(name: &str) -> u64 {
    1 << (xxh3_64(name.as_bytes()) % 64)
}
