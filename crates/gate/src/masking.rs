//! A text with its secrets masked, so that it can be stored or shown.
//!
//! A secret is known by its label, its prefix or its randomness. A password that is a plain word in
//! an unlabelled place is not found.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::secrets::{for_each_readable, is_secret_name};

pub const MASK: &str = "[secret]";

/// Secrets that cannot be told by one word and the next: a quoted value, which may have blanks, and
/// the password that some programs take after `-u name:` or `-p`.
static LABELLED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r#"(?x)
          (?<label>(?<name>[A-Za-z0-9_-]+) ["']? [\ =:]+) (?<value>"[^"]*"|'[^']*')
        | (?<user>\ (?:-u|--user) [\ =]? ["']? [^\ :]+ :) [^\ \n]+
        | (?<flag>(?:mysql[a-z]*|mariadb|mongo[a-z]*|sshpass|login) (?:\ [^\n;|&]*?)? \ -p\ ?
              | redis-cli (?:\ [^\n;|&]*?)? \ -a\ ) (?:"[^"]*"|'[^']*'|[^\ \n]+)"#,
    )
    .ok()
});

/// For a text that is given whole, such as a shell line or a statement.
pub fn masked_line(text: &str) -> String {
    let Some(labelled) = &*LABELLED else { return MASK.to_owned() };
    masked(&labelled.replace_all(text, |found: &Captures<'_>| {
        let label = found.name("label").or(found.name("user")).or(found.name("flag"));
        let label = label.map_or("", |label| label.as_str());
        match (found.name("name"), found.name("value")) {
            // SQL has a password after `IDENTIFIED BY`.
            (Some(name), Some(value))
                if !is_secret_name(name.as_str()) && !name.as_str().eq_ignore_ascii_case("by") =>
            {
                let (quote, inside) = value.as_str().split_at(1);
                let inside = inside.strip_suffix(quote).unwrap_or(inside);
                format!("{label}{quote}{}{quote}", masked_line(inside))
            }
            _ => format!("{label}{MASK}"),
        }
    }))
}

/// Masks all that lies between the readable stretches of a text, unless it is only punctuation.
pub(crate) fn masked(text: &str) -> String {
    let (mut shown, mut end) = (String::with_capacity(text.len()), 0);
    for_each_readable(text, &mut |stretch| {
        let start = stretch.as_ptr().addr() - text.as_ptr().addr();
        add_gap(&mut shown, &text[end..start]);
        shown.push_str(stretch);
        end = start + stretch.len();
    });
    add_gap(&mut shown, &text[end..]);
    shown
}

fn add_gap(shown: &mut String, gap: &str) {
    let is_around = |c: char| c.is_whitespace() || "=:/.,;&@'\"".contains(c);
    if !gap.contains(char::is_alphanumeric) {
        return shown.push_str(gap);
    }
    let before = gap.len() - gap.trim_start_matches(is_around).len();
    let after = gap.trim_end_matches(is_around).len();
    shown.extend([&gap[..before], MASK, &gap[after..]]);
}
