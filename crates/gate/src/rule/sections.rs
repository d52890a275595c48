//! Cutting a rule into sections: the units that are ranked, sent and remembered.
//!
//! A section starts at a heading. A long one is cut further, between blocks or list items, and
//! inside a paragraph or table only if that alone is too long. A code block is never cut.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Small enough that a few fit in a briefing, and large enough to be understood alone.
const USUAL_SIZE: usize = 1500;
const LONGEST_HEADING: usize = 100;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    pub(crate) range: Range<usize>,
    /// The headings that it stands under, outermost first, not counting one that it begins with.
    pub(crate) trail: String,
    /// The same for as long as the section's text and trail are.
    pub(crate) id: u64,
}

/// A place where a section may begin.
struct Cut {
    at: usize,
    heading: Option<(u8, Range<usize>)>,
}

pub(super) fn cut(body: &str) -> Vec<Section> {
    let cuts = possible_cuts(body);
    let mut starts: Vec<(usize, String)> = vec![(0, String::new())];
    let mut headings: Vec<(u8, &str)> = Vec::new();
    // Headings with nothing under them yet stay with what follows.
    let mut has_text = false;
    for (index, cut) in cuts.iter().enumerate() {
        let end = cuts.get(index + 1).map_or(body.len(), |next| next.at);
        let start = starts.last().map_or(0, |&(start, _)| start);
        if let Some((level, _)) = cut.heading {
            headings.retain(|&(outer, _)| outer < level);
        }
        if has_text && (cut.heading.is_some() || end - start > USUAL_SIZE) {
            let trail: Vec<&str> = headings.iter().map(|&(_, text)| text).collect();
            starts.push((cut.at, trail.join(" > ")));
        }
        headings
            .extend(cut.heading.clone().map(|(level, range)| (level, heading_text(&body[range]))));
        has_text = cut.heading.is_none();
    }

    let ends: Vec<usize> = starts.iter().skip(1).map(|&(at, _)| at).chain([body.len()]).collect();
    let section = |((start, trail), end): ((usize, String), usize)| {
        let id =
            xxh3_64_with_seed(body[start..end].trim_end().as_bytes(), xxh3_64(trail.as_bytes()));
        Section { range: start..end, trail, id }
    };
    starts.into_iter().zip(ends).map(section).collect()
}

fn possible_cuts(body: &str) -> Vec<Cut> {
    let mut cuts: Vec<Cut> = Vec::new();
    let mut depth = 0;
    for (event, range) in Parser::new_ext(body, Options::ENABLE_TABLES).into_offset_iter() {
        let Event::Start(tag) = event else {
            depth -= usize::from(matches!(event, Event::End(_)));
            continue;
        };
        depth += 1;
        if depth > 1 && !(depth == 2 && tag == Tag::Item) {
            continue;
        }
        let at = body[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
        if cuts.last().is_some_and(|last| last.at >= at) {
            continue;
        }
        let heading = match tag {
            Tag::Heading { level, .. } => Some((level as u8, range.clone())),
            _ => None,
        };
        cuts.push(Cut { at, heading });
        let is_prose = matches!(tag, Tag::Paragraph | Tag::Table(_))
            || (!matches!(tag, Tag::CodeBlock(_) | Tag::List(_) | Tag::Heading { .. })
                && !["```", "~~~", "<pre", "\n        "]
                    .iter()
                    .any(|code| body[range.clone()].contains(code)));
        if is_prose && range.len() > 2 * USUAL_SIZE {
            cuts.extend(cuts_in_prose(body, range));
        }
    }
    cuts
}

/// Cuts after a line if there is one in reach, else after a sentence, else after a word.
fn cuts_in_prose(body: &str, range: Range<usize>) -> impl Iterator<Item = Cut> {
    let next = move |&start: &usize| {
        let reach = body.floor_char_boundary(start + USUAL_SIZE);
        let after = |mark: &&str| {
            let at = body[start..reach].rfind(mark).filter(|&at| at > USUAL_SIZE / 4)?;
            Some(start + at + mark.len())
        };
        (range.end - start > USUAL_SIZE)
            .then(|| ["\n", ". ", "。", " "].iter().find_map(after).unwrap_or(reach))
    };
    std::iter::successors(Some(range.start), next).skip(1).map(|at| Cut { at, heading: None })
}

fn heading_text(source: &str) -> &str {
    let line = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
    &line[..line.floor_char_boundary(LONGEST_HEADING)]
}
