//! Regexes that are checked when a rule loads and compiled when first needed. A hook starts anew for
//! each call, and compiling one such as `\w{1,255}` for all of Unicode takes longer than the call.

use std::cmp::Reverse;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::literal::{Extractor, Literal};
use regex_syntax::hir::{Class, Hir, HirKind};
use serde::{Deserialize, Serialize};

/// Even parsing a regex can take thousands of times its length in memory.
const LONGEST: usize = 16 << 10;
/// In the units of [`weight`]. `\w{1000}` is just below it.
const HEAVIEST: usize = 1_000_000;
/// The same with each part counted once, which is what parsing it costs at every load.
const HEAVIEST_AS_WRITTEN: usize = 250_000;
const TOO_LARGE: &str = "it is too large to compile";

const CLUE_BYTES: usize = 5;
const MOST_CLUES_IN_A_SET: usize = 16;
const MOST_SETS: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pattern {
    written: String,
    /// A text can match only if it has a clue from each set, in any case. The clues are in lower
    /// case. Looking for them saves compiling most regexes.
    clues: Vec<Vec<Vec<u8>>>,
    /// For texts that are all ASCII. Its classes are a hundredth of the size.
    #[serde(skip)]
    for_ascii: OnceLock<Option<Regex>>,
    #[serde(skip)]
    for_unicode: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(crate) fn parse(written: &str) -> Result<Self, String> {
        if written.len() > LONGEST {
            return Err(TOO_LARGE.to_owned());
        }
        let regex = regex_syntax::parse(written).map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            other => other.to_string(),
        })?;
        if weight(&regex, true) > HEAVIEST || weight(&regex, false) > HEAVIEST_AS_WRITTEN {
            return Err(TOO_LARGE.to_owned());
        }
        let (for_ascii, for_unicode) = Default::default();
        Ok(Self { written: written.to_owned(), clues: clues(&regex), for_ascii, for_unicode })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.written
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let text = text.as_bytes();
        let has = |clue: &Vec<u8>| {
            let starts = memchr::memchr2_iter(clue[0], clue[0].to_ascii_uppercase(), text);
            let mut places = starts.filter_map(|at| text.get(at..at + clue.len()));
            places.any(|place| place.eq_ignore_ascii_case(clue))
        };
        let is_compiled =
            self.for_unicode.get().is_some() || self.for_ascii.get().is_some() && text.is_ascii();
        if !is_compiled && !self.clues.iter().all(|set| set.iter().any(has)) {
            return false;
        }
        // Parsing has bounded the size already.
        let compile = |is_unicode| {
            RegexBuilder::new(&self.written).unicode(is_unicode).size_limit(usize::MAX).build().ok()
        };
        let is_ascii = self.written.is_ascii() && text.is_ascii();
        let small = is_ascii.then(|| self.for_ascii.get_or_init(|| compile(false)).as_ref());
        let regex =
            small.flatten().or_else(|| self.for_unicode.get_or_init(|| compile(true)).as_ref());
        regex.is_some_and(|regex| regex.is_match(text))
    }
}

/// About how many transitions a regex compiles to.
fn weight(regex: &Hir, counts_repeats: bool) -> usize {
    let weight = |part| weight(part, counts_repeats);
    const OF_A_STATE: usize = 8;
    match regex.kind() {
        HirKind::Literal(literal) => literal.0.len() * OF_A_STATE,
        HirKind::Class(Class::Unicode(class)) => class.ranges().len() + OF_A_STATE,
        HirKind::Repetition(repeated) if counts_repeats => {
            let times = repeated.max.unwrap_or(repeated.min).max(1);
            weight(&repeated.sub).saturating_mul(times as usize)
        }
        other => other.subs().iter().map(weight).fold(OF_A_STATE, usize::saturating_add),
    }
}

/// For the parts that every match has, the few texts that each can begin with. The longest tell most.
fn clues(regex: &Hir) -> Vec<Vec<Vec<u8>>> {
    let parts = match regex.kind() {
        HirKind::Capture(group) => return clues(&group.sub),
        HirKind::Concat(parts) => parts,
        _ => std::slice::from_ref(regex),
    };
    let starts = (0..parts.len()).filter(|&at| beginnings(&parts[at]).is_some());
    let stretch = |at: usize| Hir::concat(parts[at..].iter().take(CLUE_BYTES).cloned().collect());
    let mut sets = Vec::from_iter(starts.take(32).filter_map(|at| beginnings(&stretch(at))));
    sets.sort_by_key(|set| Reverse(set.iter().map(Vec::len).min()));
    sets.truncate(MOST_SETS);
    sets
}

/// What a match can begin with, if that is a few texts of which none is empty.
fn beginnings(regex: &Hir) -> Option<Vec<Vec<u8>>> {
    let literals = Extractor::new().limit_literal_len(CLUE_BYTES).extract(regex);
    let clue = |text: &Literal| (!text.is_empty()).then(|| text.as_bytes().to_ascii_lowercase());
    let mut clues: Vec<Vec<u8>> = literals.literals()?.iter().map(clue).collect::<Option<_>>()?;
    clues.sort_unstable();
    clues.dedup();
    (clues.len() <= MOST_CLUES_IN_A_SET).then_some(clues)
}
