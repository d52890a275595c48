//! Finding a file's front matter and cutting it into entries, one for each top-level key.
//!
//! Much front matter in the wild is not valid YAML. Each entry is therefore parsed by itself, and
//! only if we know its key, so a bare colon in one value does not take the others with it.

use super::action::stops_calls;
use crate::problem::{Problem, Severity};

pub(super) const NEVER_CLOSED: &str = "the front matter is never closed";

pub(super) struct Document<'a> {
    pub(super) entries: Vec<Entry>,
    pub(super) body: &'a str,
}

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub(super) key: String,
    /// The line of the key, counted from 1 in the file.
    pub(super) line: usize,
    /// All that follows the colon, up to the next key.
    pub(super) value: String,
}

pub(super) fn split<'a>(text: &'a str, problems: &mut Vec<Problem>) -> Document<'a> {
    problems.extend(conflict(text));
    let mut is_in_comment = false;
    // A generator may put a comment of its own above the front matter.
    let mut lines = text.split_inclusive('\n').zip(1..).skip_while(move |(line, _)| {
        let is_comment = is_in_comment || line.trim_start().starts_with("<!--");
        is_in_comment = is_comment && !line.contains("-->");
        is_comment || line.trim().is_empty()
    });
    let whole = Document { entries: Vec::new(), body: text };
    let Some((_, opening)) = lines.next().filter(|(line, _)| is_fence(line)) else {
        problems.extend(stray_settings(text));
        return whole;
    };

    let mut block = Vec::new();
    let closing = lines.find(|&(line, number)| {
        let closes = (is_fence(line) && !line.starts_with("  ")) || line.trim_end() == "...";
        block.extend((!closes).then_some((line, number)));
        closes
    });
    let first =
        block.iter().find(|(line, _)| !matches!(line.trim().chars().next(), None | Some('#')));
    if first.is_some_and(|(line, _)| key_of(line.trim_start()).is_none()) {
        // The `---` was a horizontal rule, unless a key comes later.
        problems.extend(stray_settings(text));
        return whole;
    }
    let mut entries = entries(&block, first.map_or(0, |(line, _)| indentation(line)));
    match closing {
        Some((_, number)) => {
            // With the opening line doubled, the keys come after an empty front matter.
            problems.extend(entries.is_empty().then(|| stray_settings(text)).flatten());
            problems.extend(entries.iter_mut().find_map(swallowed_action));
            let length = text.split_inclusive('\n').take(number).map(str::len).sum();
            Document { entries, body: &text[length..] }
        }
        None => {
            let help = "add a line of `---` after the last key";
            problems.push(Problem::error(opening, NEVER_CLOSED, help));
            Document { entries, body: "" }
        }
    }
}

/// Whether a text may be the beginning of a file whose front matter is still to be written out, or
/// is in the middle of a merge.
pub fn is_unfinished(text: &str) -> bool {
    let mut lines = text.trim_start().lines();
    text.trim().chars().nth(3).is_none()
        || conflict_line(text).is_some()
        || lines.next().is_some_and(is_fence) && !lines.any(|line| is_fence(line) || line == "...")
}

/// The line on which a merge conflict begins.
pub(super) fn conflict_line(text: &str) -> Option<usize> {
    let mut lines = text.lines();
    let start = lines.position(|line| line.starts_with("<<<<<<<"))?;
    lines.any(|line| line.starts_with(">>>>>>>")).then_some(start + 1)
}

/// A conflict that begins before the front matter ends. Either side may be what is meant.
fn conflict(text: &str) -> Option<Problem> {
    let line = conflict_line(text)?;
    let mut before = text.lines().take(line - 1).filter(|line| !line.trim().is_empty());
    let is_inside = match before.next() {
        Some(first) => is_fence(first) && !before.any(is_fence),
        None => text.lines().any(is_fence),
    };
    let severity = if text.lines().any(sets_a_stop) { Severity::Fatal } else { Severity::Error };
    is_inside.then(|| Problem::new(severity, line, "there is a merge conflict here", "resolve it"))
}

pub(super) fn sets_a_stop(line: &str) -> bool {
    let setting = line.split_once([':', '：', '=']).or_else(|| line.trim().split_once(' '));
    setting
        .is_some_and(|(key, value)| key.trim().eq_ignore_ascii_case("action") && stops_calls(value))
}

/// `---`, or what a word processor makes of it.
fn is_fence(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "—" | "—-" | "–-") || (line.len() >= 3 && line.bytes().all(|byte| byte == b'-'))
}

fn entries(block: &[(&str, usize)], margin: usize) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    for &(line, number) in block {
        let depth = indentation(line).saturating_sub(margin);
        let text = line.trim_start_matches([' ', '\t', '\u{a0}']);
        match (key_of(text).filter(|_| depth == 0), entries.last_mut()) {
            (Some((key, value)), _) => {
                let value = value.trim_start_matches([' ', '\t', '\u{a0}']).to_owned();
                entries.push(Entry { key: key.to_owned(), line: number, value });
            }
            (None, Some(entry)) => entry.value.extend([" ".repeat(depth).as_str(), text]),
            (None, None) => {}
        }
    }
    entries
}

/// YAML forbids tabs here, and people use them.
fn indentation(line: &str) -> usize {
    let width = |character| match character {
        ' ' | '\u{a0}' => Some(1),
        '\t' => Some(4),
        _ => None,
    };
    line.chars().map_while(width).sum()
}

/// The key that a line begins with, and what follows its colon.
fn key_of(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once([':', '：'])?;
    let key = key.trim_end().trim_matches(['"', '\'', '“', '”', '‘', '’']);
    let is_name = key.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
        && key.chars().all(|c| c.is_alphanumeric() || "_-.$ ".contains(c))
        && key.split(' ').count() <= 2;
    (is_name && !value.starts_with("//")).then_some((key, value))
}

/// An `action` that is indented by mistake, or has no colon, becomes part of the value above it.
/// It is taken out again, so that the value can still say which calls the stop is for.
fn swallowed_action(entry: &mut Entry) -> Option<Problem> {
    let is_condition = ["when", "unless"].iter().any(|key| entry.key.eq_ignore_ascii_case(key));
    let (offset, line) = entry.value.lines().enumerate().skip(1).find(|(_, it)| sets_a_stop(it))?;
    let has_colon = line.contains([':', '：']);
    // In a block under those two, it may well be a tool's argument.
    let is_argument = is_condition && has_colon && entry.value.starts_with('\n');
    let severity = if is_argument { Severity::Warning } else { Severity::Fatal };
    let (mistake, help) = match has_colon {
        true => ("is indented", "to stop calls, remove the spaces before it"),
        false => ("has no colon", "write it as `action: deny`, with a colon"),
    };
    let message = format!("`action` {mistake}, so it is part of `{}`", entry.key);
    if !is_argument {
        let lines = entry.value.split_inclusive('\n').enumerate();
        entry.value = lines.map(|(at, line)| if at == offset { "\n" } else { line }).collect();
    }
    Some(Problem::new(severity, entry.line + offset, message, help))
}

/// Settings at the top of a file that will be read as text, because they are not between two lines
/// of `---` at its very start. If they were meant to stop calls, that must not pass unnoticed.
fn stray_settings(text: &str) -> Option<Problem> {
    // Markers of a conflict may be all that stands before the front matter.
    if conflict(text).is_some_and(|problem| problem.severity == Severity::Fatal) {
        return None;
    }
    // A code block further down holds an example. One at the very top came with a paste.
    let is_code = |line: &str| line.trim_start().starts_with("```");
    let is_pasted = text.lines().find(|line| !is_fence(line)).is_some_and(is_code);
    let head = text.lines().take(20).take_while(|line| is_pasted || !is_code(line));
    let head: Vec<&str> = head.collect();
    let end = head.iter().rposition(|line| is_fence(line) || line.trim() == "+++")?;
    let problem = |(line, number): (&&str, usize)| {
        let (key, value) = line.split_once([':', '='])?;
        let severity = match key.trim_end().to_lowercase().as_str() {
            "action" if stops_calls(value) => Severity::Fatal,
            "tools" | "paths" | "always" | "keywords" | "when" | "writes" => Severity::Warning,
            "globs" | "applyto" | "alwaysapply" => Severity::Warning,
            _ => return None,
        };
        let message =
            format!("`{}` is outside the front matter, so it has no effect", key.trim_end());
        let help = "begin the file with a line of `---`, then the keys, then another `---`";
        Some(Problem::new(severity, number, message, help))
    };
    head[..end].iter().zip(1..).filter_map(problem).max_by_key(|problem| problem.severity)
}
