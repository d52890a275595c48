//! Whether a regex on tools' names still matches them once they have a new beginning.
//!
//! `init` starts no server, and so does not know what the tools are called. It answers for every
//! possible name, by following the regex's automaton from the two beginnings side by side.

use std::cell::RefCell;
use std::collections::HashSet;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

/// What clients allow in a tool's name.
const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";

pub(super) struct Matcher {
    automaton: DFA,
    cache: RefCell<Cache>,
}

/// What the move of a server does to the tools that a regex matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    MatchesNone,
    StillMatches,
    LosesSome,
}

impl Matcher {
    /// Matches a name in which any of the regexes is found. `None` if one has a syntax that we
    /// cannot follow, such as a look-ahead.
    pub(super) fn new(regexes: &[String]) -> Option<Self> {
        regexes.iter().all(|regex| Self::can_read(regex)).then_some(())?;
        let any = format!("(?s:.*)(?:(?:{}))(?s:.*)", regexes.join(")|(?:"));
        // A state is known by its number, which emptying the cache would change.
        let config = DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0));
        let automaton = (DFA::builder().configure(config).syntax(ascii()))
            .thompson(thompson::Config::new().utf8(false))
            .build(&any)
            .ok()?;
        Some(Self { cache: automaton.create_cache().into(), automaton })
    }

    pub(super) fn can_read(regex: &str) -> bool {
        syntax::parse_with(regex, &ascii()).is_ok()
    }

    /// For the tools whose names begin with `old`, and will begin with `new`.
    pub(super) fn effect(&self, old: &str, new: &str) -> Effect {
        self.compare(old, new).unwrap_or(Effect::LosesSome)
    }

    /// `None` if the automaton is too large to follow.
    fn compare(&self, old: &str, new: &str) -> Option<Effect> {
        let (automaton, cache) = (&self.automaton, &mut *self.cache.borrow_mut());
        let start =
            automaton.start_state(cache, &start::Config::new().anchored(Anchored::Yes)).ok()?;
        let after = |cache: &mut Cache, state: LazyStateID, text: &[u8]| {
            text.iter()
                .try_fold(state, |state, &byte| automaton.next_state(cache, state, byte).ok())
        };
        let mut open =
            vec![(after(cache, start, old.as_bytes())?, after(cache, start, new.as_bytes())?)];
        let (mut seen, mut effect) = (HashSet::new(), Effect::MatchesNone);
        while let Some((old, new)) = open.pop() {
            for letter in LETTERS.chunks(1) {
                let pair = (after(cache, old, letter)?, after(cache, new, letter)?);
                if !seen.insert(pair) {
                    continue;
                }
                let mut matches =
                    |state| Some(automaton.next_eoi_state(cache, state).ok()?.is_match());
                match (matches(pair.0)?, matches(pair.1)?) {
                    (true, false) => return Some(Effect::LosesSome),
                    (true, true) => effect = Effect::StillMatches,
                    (false, _) => {}
                }
                open.push(pair);
            }
        }
        Some(effect)
    }
}

fn ascii() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: &[&str] =
        &["mcp__", "db", "__", "[^_]+", ".*", "(db|crm)", "del", "^", "$", "|", r"\w+", "gate"];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn the_answer_agrees_with_trying_the_regex_on_names(
            pieces in prop::collection::vec(prop::sample::select(PIECES), 1..6),
        ) {
            let (written, old, new) = (pieces.concat(), "mcp__db__", "mcp__briefgate__db__");
            let effect = Matcher::new(std::slice::from_ref(&written)).unwrap().effect(old, new);
            let regex = regex::Regex::new(&written).unwrap();
            for tool in ["del", "x", "db", "del_x", "x__del", "gate"] {
                let [before, after] = [old, new].map(|stem| regex.is_match(&format!("{stem}{tool}")));
                prop_assert!(!before || effect != Effect::MatchesNone, "{written} {tool}");
                prop_assert!(!before || after || effect == Effect::LosesSome, "{written} {tool}");
            }
        }
    }
}
