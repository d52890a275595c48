//! Talking to people: problems with their place in a file, and the log. Both go to stderr, since
//! under `serve` stdout belongs to the protocol.

pub(crate) mod log;
mod secrets;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use briefgate_gate::{Problem, Severity};

pub(crate) use secrets::Secrets;

/// A problem in the style of a compiler: what failed, where, and what to do.
pub(crate) fn render(problem: &Problem) -> String {
    let level = if problem.severity == Severity::Warning { Level::WARNING } else { Level::ERROR };
    let title = level.primary_title(&problem.message);
    let line = problem.excerpt.as_deref().map(str::trim_end).filter(|line| !line.is_empty());
    let group = match line {
        Some(line) => {
            let marked = line.len() - line.trim_start().len()..line.len();
            let snippet = Snippet::source(line).path(&problem.source).line_start(problem.line);
            title.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
        }
        None => title.element(Origin::path(&problem.source).line(problem.line)),
    };
    let group = group.element(Level::HELP.message(&problem.help));
    printable(&Renderer::plain().render(&[group]))
}

/// Rules and servers choose their own text, and must not be able to steer a terminal with it.
pub(crate) fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// The same for JSON, whose meaning it keeps: JSON leaves some control characters unescaped.
pub(crate) fn printable_json(json: &str) -> String {
    let mut printable = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\r' => {}
            '\u{7f}'..='\u{9f}' => printable += &format!("\\u{:04x}", character as u32),
            _ => printable.push(character),
        }
    }
    printable
}

/// A text as one word of a shell's command.
pub(crate) fn shell_word(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// "1 rule", "2 rules".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
