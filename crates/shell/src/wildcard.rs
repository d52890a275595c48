//! The shell's wildcards: `*`, `?` and `[a-z]`. Nothing is compiled, since most patterns are used
//! once.

/// Whether all of `text` matches. A backslash in the pattern makes the next character plain.
pub fn matches(mut pattern: &str, mut text: &str) -> bool {
    // Only the latest `*` ever needs to take more text, so there is no deeper backtracking.
    let mut latest_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            latest_star = Some((rest, text.chars()));
            continue;
        }
        let Some(character) = text.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = after_match(pattern, character) {
            (pattern, text) = (rest, &text[character.len_utf8()..]);
        } else if let Some((rest, untaken)) = &mut latest_star {
            untaken.next();
            (pattern, text) = (rest, untaken.as_str());
        } else {
            return false;
        }
    }
}

/// The rest of the pattern, if its first element matches the character.
fn after_match(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let is_match = match rest.next()? {
        '?' => true,
        '\\' => rest.next().unwrap_or('\\') == character,
        '[' => match class(rest.as_str(), character) {
            Some((is_member, rest)) => return is_member.then_some(rest),
            None => character == '[',
        },
        plain => plain == character,
    };
    is_match.then_some(rest.as_str())
}

type Test = fn(char) -> bool;

const NAMED_CLASSES: &[(&str, Test)] = &[
    ("[:alpha:]", char::is_alphabetic),
    ("[:alnum:]", char::is_alphanumeric),
    ("[:digit:]", char::is_numeric),
    ("[:lower:]", char::is_lowercase),
    ("[:upper:]", char::is_uppercase),
    ("[:space:]", char::is_whitespace),
    ("[:punct:]", |character| character.is_ascii_punctuation()),
];

/// Reads a class after its `[`. Gives whether the character is in it and what follows it, or `None`
/// if it is never closed.
fn class(pattern: &str, character: char) -> Option<(bool, &str)> {
    let members = pattern.strip_prefix(['!', '^']).unwrap_or(pattern);
    let is_negated = members.len() < pattern.len();
    let (mut rest, mut is_member) = (members, false);
    loop {
        if let Some((name, test)) = NAMED_CLASSES.iter().find(|(name, _)| rest.starts_with(name)) {
            is_member |= test(character);
            rest = &rest[name.len()..];
            continue;
        }
        let mut characters = rest.chars();
        let first = characters.next()?;
        if first == ']' && rest.len() < members.len() {
            return Some((is_member != is_negated, characters.as_str()));
        }
        let is_range =
            characters.as_str().starts_with('-') && !characters.as_str().starts_with("-]");
        let last = if is_range { characters.nth(1)? } else { first };
        is_member |= (first..=last).contains(&character);
        rest = characters.as_str();
    }
}
