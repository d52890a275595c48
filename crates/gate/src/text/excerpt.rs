//! One rule as it stands in a briefing or on a page: its heading, then all or some of its sections.

use crate::rule::{Rule, anchor};

pub(super) const PARAGRAPH: &str = "\n\n";

/// The bytes of a rule with its heading.
pub(crate) fn whole_size(rule: &Rule) -> usize {
    heading(rule, "").len() + rule.body.len()
}

pub(super) fn heading(rule: &Rule, remark: &str) -> String {
    format!("## Rule: {} ({}){remark}\n", one_line(&rule.name), one_line(&rule.source))
}

/// The sections at `places`, which must be in order. Where some are skipped, a line marks the gap
/// and says which headings the next section stands under.
pub(super) fn sections(rule: &Rule, places: &[usize]) -> String {
    let mut text = String::new();
    let mut expected = 0;
    for &place in places {
        let section = &rule.sections[place];
        if place != expected {
            text.truncate(text.trim_end().len());
            text.push_str(if text.is_empty() { "" } else { "\n\n" });
            text.push_str(&gap(&section.trail));
        }
        text.push_str(rule.text_of(section));
        expected = place + 1;
    }
    text.truncate(text.trim_end().len());
    text
}

/// The most that a section adds to [`sections`].
pub(super) fn cost(rule: &Rule, place: usize) -> usize {
    let section = &rule.sections[place];
    section.range.len() + section.trail.len() + "\n\n[…] \n".len()
}

/// A file's name may hold a line break, and must not be able to start a line of the briefing.
pub(super) fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn gap(trail: &str) -> String {
    if trail.is_empty() { "[…]\n".to_owned() } else { format!("[…] {trail}\n") }
}

/// A rule's line in an index or a list. It names the way to open the rule, and a section if one matches.
pub(super) fn index_line(rule: &Rule, section: Option<usize>, has_read_rules: bool) -> String {
    let heading = section.and_then(|place| rule.heading_of(&rule.sections[place]));
    let link = heading.map(|heading| format!("#{}", anchor(heading))).unwrap_or_default();
    let way = if has_read_rules { link } else { format!(" ({}{link})", rule.source) };
    let summary = rule.summary();
    one_line(&format!(
        "- {}{way}{}{summary}",
        rule.name,
        if summary.is_empty() { "" } else { ": " }
    ))
}
