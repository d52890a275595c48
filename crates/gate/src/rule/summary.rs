//! One short line on what a rule is about.

use crate::words::words;

const LONGEST: usize = 160;

/// Headings that any document may begin with.
const EMPTY_HEADINGS: &[&str] = &[
    "introduction",
    "intro",
    "overview",
    "about",
    "summary",
    "background",
    "purpose",
    "description",
    "meaning",
    "contents",
    "table of contents",
    "readme",
    "general",
    "notes",
    "context",
    "goal",
    "rules",
];

/// The first of these candidates that says more than the rule's name does, or else the first sentence.
pub(super) fn of(name: &str, candidates: [&str; 3], body: &str) -> String {
    let letters = |text: &str| String::from_iter(words(text));
    let name = letters(name.rsplit(['/', '#']).next().unwrap_or_default());
    let says_more = |text: &&str| {
        let plain = letters(text);
        !plain.is_empty() && plain != name && !EMPTY_HEADINGS.contains(&&*text.to_lowercase())
    };
    let text =
        candidates.into_iter().find(says_more).map_or_else(|| first_sentence(body), str::to_owned);
    if text.len() <= LONGEST {
        return text;
    }
    let cut = &text[..text.floor_char_boundary(LONGEST)];
    format!("{}…", cut.rsplit_once(' ').map_or(cut, |(whole_words, _)| whole_words))
}

/// That of the first paragraph of prose, past any headings, code, badges and lists of links.
fn first_sentence(body: &str) -> String {
    let mut is_code = false;
    let mut lines = body.lines().map(str::trim).skip_while(|line| {
        is_code ^= line.starts_with("```");
        let text = line.trim_start_matches(['-', '*', '>', ' ', '_']);
        is_code
            || !text.starts_with(|c: char| c.is_alphabetic() || c == '`')
            || text.starts_with("```")
    });
    let first = lines.next().unwrap_or_default().trim_start_matches(['-', '>', ' ']);
    let rest = lines.take_while(|line| line.starts_with(char::is_alphanumeric)).take(3);
    let text = Vec::from_iter([first].into_iter().chain(rest)).join(" ");
    let end = [". ", "。"].into_iter().filter_map(|mark| text.find(mark)).min();
    text[..end.unwrap_or(text.len())].trim_end_matches('.').to_owned()
}
