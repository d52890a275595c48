//! What `read_rules` returns: rules in full, a list of them, or another text, a page at a time.

use std::collections::BTreeSet;

use super::context::{BriefingContext, Budget};
use super::excerpt::{self, index_line};
use crate::conversation::{Delivered, Delivery};
use crate::rank::Strength;
use crate::rule_set::RuleSet;
use crate::select::{MatchKind, Selection};

/// Pages are as large as a briefing, but a tiny budget does not make reading a rule endless.
const SMALLEST_PAGE: usize = 2048;
/// A code block too large for a page gets a larger one, up to what every client shows whole.
const LARGEST_PAGE: usize = 32_000;
/// For the last line, and the mark before the first.
const FOOTER_ROOM: usize = 124;

#[derive(Debug, Default)]
pub struct Page {
    pub text: String,
    /// Record this in the conversation when the text is sent.
    pub delivery: Delivery,
}

/// Part of a page.
enum Piece {
    Sections {
        rule: usize,
        places: Vec<usize>,
    },
    /// A slice of a section that is larger than any page. The last one completes it.
    Slice {
        rule: usize,
        place: usize,
        text: String,
        is_last: bool,
    },
    Text(String),
    /// Marks the end of a hold that was given whole. The page with this piece ends with its receipt.
    Receipt(usize),
}

/// Fills pages in order.
struct Paginator<'a> {
    rules: &'a RuleSet,
    context: BriefingContext,
    size: usize,
    pages: Vec<Vec<Piece>>,
    left: usize,
}

impl Page {
    /// Page `number`, counted from 1, of these rules, each whole or only in the sections given. The
    /// error is how many pages there are.
    pub fn of_rules(
        rules: &RuleSet,
        wanted: &[(usize, Option<Vec<usize>>)],
        number: usize,
        context: BriefingContext,
    ) -> Result<Self, usize> {
        let mut paginator = Paginator::new(rules, context);
        for (rule, places) in wanted {
            let is_wanted =
                |place: &usize| places.as_ref().is_none_or(|places| places.contains(place));
            paginator.add_rule(*rule, (0..rules[*rule].sections.len()).filter(is_wanted));
        }
        paginator.page(number)
    }

    /// The best matches of a search, of a long rule only the matching sections, then the runners-up.
    pub fn of_search(
        rules: &RuleSet,
        selection: &Selection,
        number: usize,
        context: BriefingContext,
    ) -> Result<Self, usize> {
        let mut found: Vec<_> =
            selection.matches.iter().filter(|found| found.score > 0.0).collect();
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut paginator = Paginator::new(rules, context);
        let mut others = Vec::new();
        for (place, found) in found.into_iter().enumerate() {
            // A search can also bring a rule that came up for another reason than its text.
            let may_be_sent = found.kind != MatchKind::Text || found.is_best;
            if place > 0
                && !(may_be_sent && selection.ranking.strength(found.rule) > Strength::Weak)
            {
                others.push(index_line(&rules[found.rule], None, true));
                continue;
            }
            let scores = selection.ranking.section_scores(found.rule);
            let is_short = context.budget.could_fit(&rules[found.rule]);
            let least = if is_short { 0.0 } else { selection.ranking.score(found.rule) * 0.75 };
            let matching = (0..scores.len()).filter(|&place| scores[place] >= least);
            let with_steps =
                matching.flat_map(|it| rules[found.rule].sections[it].first_needed..=it);
            paginator.add_rule(found.rule, BTreeSet::from_iter(with_steps).into_iter());
        }
        if paginator.pages.is_empty() {
            paginator.add_text("No rule matches. With no arguments, read_rules lists them all.");
        } else if !others.is_empty() {
            paginator.add_text(&format!("## Weaker matches\n{}", others.join("\n")));
        }
        paginator.page(number)
    }

    /// A line for every rule.
    pub fn of_list(rules: &RuleSet, budget: Budget, number: usize) -> Result<Self, usize> {
        let lines: Vec<String> =
            rules.rules().iter().map(|rule| index_line(rule, None, true)).collect();
        Self::of_text(&format!("## All rules\n{}", lines.join("\n")), budget, number)
    }

    pub fn of_text(text: &str, budget: Budget, number: usize) -> Result<Self, usize> {
        let rules = RuleSet::default();
        let mut paginator = Paginator::new(&rules, BriefingContext::stateless(budget));
        paginator.add_text(text);
        paginator.page(number)
    }
}

impl<'a> Paginator<'a> {
    fn new(rules: &'a RuleSet, context: BriefingContext) -> Self {
        let size = context.budget.bytes().clamp(SMALLEST_PAGE, LARGEST_PAGE) - FOOTER_ROOM;
        Self { rules, context, size, pages: Vec::new(), left: 0 }
    }

    fn add_rule(&mut self, number: usize, places: impl Iterator<Item = usize>) {
        let rule = &self.rules[number];
        let heading = excerpt::heading(rule, ", in part").len() + 2;
        let (receipt, mut missing) = (self.context.receipt_room(rule, 0), rule.sections.len());
        for place in places {
            missing -= 1;
            let cost = excerpt::cost(rule, place) + if missing == 0 { receipt } else { 0 };
            match self.pages.last_mut().and_then(|page| page.last_mut()) {
                Some(Piece::Sections { rule, places }) if *rule == number && cost <= self.left => {
                    places.push(place);
                    self.left -= cost;
                }
                _ if cost <= LARGEST_PAGE => {
                    self.add(Piece::Sections { rule: number, places: vec![place] }, heading + cost);
                }
                _ => {
                    let mut slices =
                        slices(rule.text_of(&rule.sections[place]), LARGEST_PAGE).peekable();
                    while let Some(text) = slices.next() {
                        let is_last = slices.peek().is_none();
                        self.add(
                            Piece::Slice { rule: number, place, text: text.to_owned(), is_last },
                            LARGEST_PAGE,
                        );
                    }
                }
            }
        }
        if missing == 0 && receipt > 0 {
            self.add(Piece::Receipt(number), 0);
        }
    }

    fn add_text(&mut self, text: &str) {
        for slice in slices(text, self.size) {
            self.add(Piece::Text(slice.to_owned()), slice.len() + 2);
        }
    }

    fn add(&mut self, piece: Piece, cost: usize) {
        match self.pages.last_mut() {
            Some(page) if cost <= self.left => page.push(piece),
            _ => {
                self.pages.push(vec![piece]);
                self.left = self.size;
            }
        }
        self.left = self.left.saturating_sub(cost);
    }

    fn page(self, number: usize) -> Result<Page, usize> {
        let count = self.pages.len();
        let pieces = self.pages.into_iter().nth(number.wrapping_sub(1)).ok_or(count)?;
        let mut delivery = Delivery { now: self.context.now, ..Delivery::default() };
        let mut holds = Vec::new();
        let render = |piece| {
            Some(match piece {
                Piece::Text(text) => text,
                Piece::Receipt(rule) => {
                    holds.push(rule);
                    return None;
                }
                Piece::Sections { rule, places } => {
                    let rule = &self.rules[rule];
                    delivery.rules.push(Delivered::new(rule, &places));
                    let remark = if places.len() < rule.sections.len() { ", in part" } else { "" };
                    excerpt::heading(rule, remark) + &excerpt::sections(rule, &places)
                }
                Piece::Slice { rule, place, text, is_last } => {
                    let rule = &self.rules[rule];
                    delivery.rules.extend(is_last.then(|| Delivered::new(rule, &[place])));
                    excerpt::heading(rule, ", part of a block that is longer than a page") + &text
                }
            })
        };
        let mut parts: Vec<String> = pieces.into_iter().filter_map(render).collect();
        parts.extend(self.context.receipt_line(self.rules, &holds));
        if number < count {
            let next = number + 1;
            parts.push(format!(
                "[Page {number} of {count}. For more, repeat the call with \"page\": {next}.]"
            ));
        } else if count > 1 {
            parts.push(format!("[Page {number} of {count}.]"));
        }
        Ok(Page { text: parts.join("\n\n"), delivery })
    }
}

/// Cuts a text into slices of at most `size` bytes, after a line wherever that is possible.
fn slices(mut text: &str, size: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let reach = text.floor_char_boundary(size);
        let line_end = text[..reach].rfind('\n').filter(|_| reach < text.len());
        let (slice, rest) = text.split_at(line_end.map_or(reach, |at| at + 1));
        text = rest;
        (!slice.is_empty()).then_some(slice)
    })
}
