//! Cutting a rule into sections: the units that are ranked, sent and remembered.
//!
//! A section starts at a heading. A long one is cut further, between blocks or list items, and
//! inside a paragraph or table only if that alone is too long. A code block is never cut.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::problem::nearest;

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
    /// The place of the first section that must come with it. That is its own, unless it is a later
    /// step of a numbered procedure.
    pub(crate) first_needed: usize,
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
    let mut steps = Steps::default();
    let section = |(place, ((start, trail), end)): (usize, ((usize, String), usize))| {
        let first_needed = steps.first_needed(place, &body[start..end], &trail);
        let id =
            xxh3_64_with_seed(body[start..end].trim_end().as_bytes(), xxh3_64(trail.as_bytes()));
        Section { range: start..end, trail, id, first_needed }
    };
    starts.into_iter().zip(ends).enumerate().map(section).collect()
}

/// The text from the heading that a link's anchor names, up to the next heading that is not under
/// it. The error says what to do.
pub(crate) fn under_anchor(body: &str, wanted: &str) -> Result<Range<usize>, String> {
    let heading = |cut: Cut| {
        let (level, range) = cut.heading?;
        Some((cut.at, level, anchor(heading_text(&body[range]))))
    };
    let headings = Vec::from_iter(possible_cuts(body).into_iter().filter_map(heading));
    let Some(place) = headings.iter().position(|(.., it)| *it == anchor(wanted)) else {
        return Err(match nearest(wanted, headings.iter().map(|(.., it)| it.as_str())) {
            Some(meant) => format!("did you mean `#{meant}`?"),
            None => "write a heading in lower case, with `-` for each blank".to_owned(),
        });
    };
    let (start, level, _) = headings[place];
    let next = headings[place + 1..].iter().find(|(_, other, _)| *other <= level);
    Ok(start..next.map_or(body.len(), |&(at, ..)| at))
}

/// How a link names a heading, as on GitHub.
pub(crate) fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

/// The sections in which the latest procedures began: one of headings, and one of a list.
#[derive(Default)]
struct Steps([Option<usize>; 2]);

impl Steps {
    fn first_needed(&mut self, place: usize, text: &str, trail: &str) -> usize {
        let mut needed = place;
        if trail.split(" > ").any(|heading| step_number(heading) > Some(1)) {
            needed = self.0[0].unwrap_or(place);
        }
        for line in text.lines() {
            let began = &mut self.0[usize::from(!line.starts_with('#'))];
            match step_number(line.trim_start_matches('#').trim_start_matches(' ')) {
                Some(0 | 1) if !line.starts_with(' ') => *began = Some(place),
                Some(2..) => needed = needed.min(began.unwrap_or(place)),
                _ => {}
            }
        }
        needed
    }
}

/// The number in `3. Restart` or `Step 3: Restart`.
fn step_number(text: &str) -> Option<u32> {
    let text = text.trim_start_matches('*');
    let after_word =
        text.get(..5).filter(|word| word.eq_ignore_ascii_case("step ")).map(|_| &text[5..]);
    let digits = after_word.unwrap_or(text);
    let (number, rest) = digits.split_at(digits.find(|c: char| !c.is_ascii_digit())?);
    (after_word.is_some() || rest.starts_with(". ") || rest.starts_with(") "))
        .then(|| number.parse().ok())?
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

pub(super) fn heading_text(source: &str) -> &str {
    let line = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']);
    &line[..line.floor_char_boundary(LONGEST_HEADING)]
}
