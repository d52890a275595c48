//! Globs and regexes that are checked when a rule loads and compiled when first needed. Compiling
//! takes a few hundred microseconds and tens of kilobytes, and most never meet a call that could
//! match them.

use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;
use regex_syntax::hir::Hir;
use regex_syntax::hir::literal::{ExtractKind, Extractor, Literal};
use serde::{Deserialize, Serialize};

/// Up to this length, and with no counted repetition, compiling cannot fail.
const SURELY_SMALL: usize = 256;
/// Even parsing a regex can take thousands of times its length in memory.
const LONGEST: usize = 16 << 10;
/// The most `{}` groups in a glob. They may be nested, and building one recurses.
const MOST_GROUPS: usize = 64;
const TOO_LARGE: &str = "it is too large to compile";

/// Up to this many bytes of text, looking for a regex's clues costs less than compiling it.
const LONGEST_LOOKED_AT: usize = 2048;
const CLUE_BYTES: usize = 5;
const MOST_CLUES: usize = 16;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Glob {
    text: String,
    is_for_paths: bool,
    /// A run of plain characters that every match contains.
    literal: Box<str>,
    /// How many of its bytes every match begins with, and how many it ends with.
    ends: (usize, usize),
    #[serde(skip)]
    compiled: OnceLock<GlobSet>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Pattern {
    written: String,
    /// A text can match only if it has one of the first clues and one of the last, in any case.
    /// Looking for them saves compiling most regexes.
    clues: Vec<Clue>,
    #[serde(skip)]
    compiled: OnceLock<Option<Regex>>,
}

/// A few bytes that a regex's match can begin or end with, in lower case.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Clue {
    is_last: bool,
    length: u8,
    bytes: [u8; CLUE_BYTES],
}

impl Glob {
    pub(crate) fn for_names(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }

    /// `*` stays inside one folder, and `**` crosses folders.
    pub(crate) fn for_paths(text: &str) -> Result<Self, String> {
        Self::parse(text, true)
    }

    fn parse(text: &str, is_for_paths: bool) -> Result<Self, String> {
        if text.len() > LONGEST || text.matches('{').count() > MOST_GROUPS {
            return Err(TOO_LARGE.to_owned());
        }
        let literal = longest_literal(text).into();
        let first =
            text.split(['*', '?', '[', '{']).next().unwrap_or_default().trim_end_matches('/');
        let last =
            text.rsplit(['*', '?', ']', '}']).next().unwrap_or_default().trim_start_matches('/');
        let ends = (first.len(), last.len());
        let glob =
            Self { text: text.to_owned(), is_for_paths, literal, ends, compiled: OnceLock::new() };
        let built = glob.build().map_err(|error| error.kind().to_string())?;
        // One that fails later would match nothing, and nobody would be told.
        if text.len() > SURELY_SMALL {
            let compiled = GlobSet::new([built]).map_err(|_| TOO_LARGE)?;
            glob.compiled.get_or_init(|| compiled);
        }
        Ok(glob)
    }

    fn build(&self) -> Result<globset::Glob, globset::Error> {
        let mut builder = GlobBuilder::new(&self.text);
        builder
            .literal_separator(self.is_for_paths)
            .backslash_escape(false)
            .empty_alternates(true)
            .build()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let (glob, (first, last)) = (self.text.as_bytes(), self.ends);
        match self.as_str() {
            _ if !text.as_bytes().starts_with(&glob[..first]) => false,
            _ if !text.as_bytes().ends_with(&glob[glob.len() - last..]) => false,
            "*" => true,
            plain if plain.len() == self.literal.len() => text == plain,
            _ => text.contains(&*self.literal) && self.compiled().is_match(text),
        }
    }

    fn compiled(&self) -> &GlobSet {
        let compile = || self.build().and_then(|glob| GlobSet::new([glob]));
        self.compiled.get_or_init(|| compile().unwrap_or_default())
    }
}

/// The longest plain run before the first group or class, or after the last.
fn longest_literal(glob: &str) -> &str {
    let before = glob.split(['{', '[']).next().unwrap_or_default();
    let after = glob.rsplit(['}', ']']).next().unwrap_or_default();
    let runs = before.split(['*', '?']).chain(after.split(['*', '?']));
    // `**/a` matches `a`, so a slash at either end of a run need not be there.
    runs.map(|run| run.trim_matches('/')).max_by_key(|run| run.len()).unwrap_or_default()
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
        let compiled = OnceLock::new();
        // Only these can outgrow the size limit, which parsing does not check.
        if written.contains('{') || written.len() > SURELY_SMALL {
            let regex = Regex::new(written).map_err(|_| TOO_LARGE)?;
            compiled.get_or_init(|| Some(regex));
        }
        let clues = [false, true].map(|is_last| clues(&regex, is_last));
        Ok(Self {
            written: written.to_owned(),
            clues: clues.into_iter().flatten().flatten().collect(),
            compiled,
        })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.written
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let has = |clue: &Clue| {
            let (text, clue) = (text.as_bytes(), &clue.bytes[..clue.length.into()]);
            let starts = memchr::memchr2_iter(clue[0], clue[0].to_ascii_uppercase(), text);
            let mut places = starts.filter_map(|at| text.get(at..at + clue.len()));
            places.any(|place| place.eq_ignore_ascii_case(clue))
        };
        let is_cheaper_to_look = self.compiled.get().is_none() && text.len() <= LONGEST_LOOKED_AT;
        let mut ends = self.clues.chunk_by(|a, b| a.is_last == b.is_last);
        if is_cheaper_to_look && !ends.all(|any| any.iter().any(has)) {
            return false;
        }
        let compiled = self.compiled.get_or_init(|| Regex::new(&self.written).ok());
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

/// What a match can have at that end, if that is a few texts of which none is empty.
fn clues(regex: &Hir, is_last: bool) -> Option<Vec<Clue>> {
    let end = if is_last { ExtractKind::Suffix } else { ExtractKind::Prefix };
    let literals = Extractor::new().kind(end).limit_literal_len(CLUE_BYTES).extract(regex);
    let clue = |literal: &Literal| {
        let mut bytes = [0; CLUE_BYTES];
        bytes.get_mut(..literal.len())?.copy_from_slice(literal.as_bytes());
        bytes.make_ascii_lowercase();
        (!literal.is_empty()).then_some(Clue { is_last, length: literal.len() as u8, bytes })
    };
    let mut clues: Vec<Clue> = literals.literals()?.iter().map(clue).collect::<Option<_>>()?;
    clues.sort_unstable();
    clues.dedup();
    (clues.len() <= MOST_CLUES).then_some(clues)
}
